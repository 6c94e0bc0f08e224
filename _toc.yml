format: jb-book
root: book/welcome
parts:
  - caption: I. The model
    numbered: 1
    chapters:
      - file: book/01-ten-lines
      - file: book/02-potts
      - file: book/03-perimeter
      - file: book/04-kernel
      - file: book/05-simplex
  - caption: II. The solver
    numbered: 1
    chapters:
      - file: book/06-not-convex
      - file: book/07-threshold-dynamics
      - file: book/08-noisy-images
      - file: book/09-convex-smooth-exact
      - file: book/10-your-own-image
  - caption: III. The network
    numbered: 1
    chapters:
      - file: book/11-unet
      - file: book/12-baselines
      - file: book/13-breaking-it
  - caption: Verdict
    numbered: 1
    chapters:
      - file: book/14-verdict
  - caption: IV. Beyond the paper
    numbered: 1
    chapters:
      - file: book/15-pictures-from-the-laboratory
      - file: book/16-a-project
      - file: book/17-where-the-field-is
      - file: book/18-learning-the-kernel
  - caption: Appendix
    chapters:
      - file: book/appendix-comparing-methods
  - caption: Reference
    chapters:
      - file: book/reference/notation
      - file: book/reference/api
      - file: book/reference/choosing
      - file: book/reference/command-line
      - file: book/reference/drawing
      - file: book/reference/training
      - file: book/reference/course-project
      - file: book/reference/data
      - file: book/reference/benchmarks
      - file: book/reference/teaching
      - file: book/reference/marking
      - file: book/reference/contributing
      - file: book/reference/bibliography

title: Segmentation from Scribbles
author: the rkseg authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [.venv, _build, notebooks, book/assignments, book/slides]
bibtex_bibfiles: [book/references.bib]

# Fill in the address on GitHub to switch on the Colab and Binder links, then run `make notebooks`.
repository:
  url: ""
  branch: main

latex:
  latex_documents: {targetname: book.tex}

execute:
  execute_notebooks: force  # The cache would miss changes to the library.
  timeout: 900

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx_exercise
    - sphinx_proof
  local_extensions:
    tools.book_assets: .
    tools.book_links: .
    tools.live_figures: .
  recursive_update: true
  config:
    include_patterns: ["book/**"]
    latex_additional_files: [tools/bbm.sty]
    latex_domain_indices: false
    latex_elements:
      makeindex: ""
      printindex: ""
      classoptions: ",openany,oneside"
      papersize: a4paper
      figure_align: H  # A figure cannot float out of its cell.
      fvset: \fvset{fontsize=\scriptsize}
      preamble: \providecommand{\lt}{<}\providecommand{\gt}{>}  # MathJax has these, and LaTeX does not.
      # The parts' captions carry their own numbers.
      extrapackages: \AtBeginDocument{\renewcommand{\thepart}{}\gappto\captionsenglish{\def\partname{}}}
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_merge_streams: true
    # A built page has no kernel, so it shows a widget's still picture and loads no widget code.
    nb_ipywidgets_js: {}
    nb_mime_priority_overrides: [[html, application/vnd.jupyter.widget-view+json, null]]
    autodoc_typehints: none
    nitpick_ignore_regex: [["py:class", ".*"]]  # Docstrings describe types in words.
    napoleon_use_ivar: true
    napoleon_use_rtype: false
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    myst_heading_anchors: 3
    math_numfig: true
    html_context: {default_mode: auto}  # Unset, it logs an error on every page.
    html_theme_options:
      navbar_persistent: []  # Otherwise the search button appears twice.
      use_download_button: false

// reveal.js ignores the keyboard while a slider or a brush has the focus. So a control keeps its
// keys only if Tab led to it, and never those of a lecturer's clicker.
let isTabbing = false;
addEventListener("pointerdown", () => (isTabbing = false), { capture: true });
addEventListener("keydown", ({ key, target }) => {
  isTabbing ||= key === "Tab";
  const isIdleSpace = key === " " && target.matches("[type=range], [type=radio]");
  const turnsSlide = !isTabbing || isIdleSpace || ["PageDown", "PageUp"].includes(key);
  if (turnsSlide && target.closest(".live-figure")) target.blur();
}, { capture: true });

// Set the formulas first, so that reveal.js lays out and prints the slides at their true size.

window.MathJax = {
  options: { enableMenu: false },
  startup: {
    async pageReady() {
      await MathJax.startup.defaultPageReady();
      // The speaker's window lacks the style that hides this second copy of each formula.
      for (const copy of document.querySelectorAll(".notes mjx-assistive-mml")) copy.remove();
      await Reveal.initialize({
        width: 1280,
        height: 720,
        margin: 0.02,
        center: false,
        hash: true,
        slideNumber: "c/t",
        transition: "none",
        pdfSeparateFragments: false,
        plugins: [RevealNotes],
      });
    },
  },
};

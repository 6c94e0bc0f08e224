"""Training and trials of the network behind ``method="dino"`` (chapter 18)."""

"""Models inside other tools: scikit-learn, Emukit, and a Python file that stands alone."""

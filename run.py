"""`python run.py OVERRIDES` is the installed `rgm-sdrl OVERRIDES`."""

from rgm_sdrl.cli import main

if __name__ == "__main__":
    main()

"""`python -m v4v`."""

from v4v.cli import main

if __name__ == "__main__":
    main()

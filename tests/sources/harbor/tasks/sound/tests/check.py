import sys

with open("/app/total.txt") as stream:
    words = stream.read().split()
if words != ["37"]:
    sys.exit(f"expected 37, found {words}")

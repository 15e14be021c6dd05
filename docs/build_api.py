"""Build the API reference from the docstrings: `python docs/build_api.py FOLDER`."""

import sys
from pathlib import Path

import pdoc
import pdoc.render

import tallyfold

# pdoc reads a module's dictionary, which holds a public name only once it has been used.
for name in tallyfold.__all__:
    getattr(tallyfold, name)

pdoc.render.configure(docformat="numpy", search=False)
pdoc.pdoc("tallyfold", "tallyfold.itemsets.generators", output_directory=Path(sys.argv[1]))
print(f"The reference is {sys.argv[1]}/index.html")

"""Writing files safely: format versions, atomic writes, locks, and work that can be resumed.

Every file names its `format` and `format_version`, and one from a later version is refused. Nothing
is pickled, and no file names a Python module. A file is written under a temporary name and then
renamed, so an interruption leaves no half-written file in its place.

Packing and collecting keep their finished work in `<file>.parts`, and the same command goes on from
it. The command stops if the settings, the maps' files, the weights, this package's code or your own
modules have changed since. `--overwrite` then starts afresh. A command locks its output, so a
second run on the same one is refused.

Windows cannot replace a file that another program has open, such as a `log.csv` in Excel. The new
content then waits in `<file>.new`. Training goes on, and puts it in place once it can. Other
commands stop, and name that file.
"""

"""Pure steps from each earlier format to the next, applied in memory when a file is read.

No other code knows that there was an earlier release.
"""

"""Turns results into tables of plain text, which any format can render.

`groups.py` collects the cells that differ only in their seed. `pivot.py` arranges these groups in
rows and columns, `columns.py` gives their entries, and the result is a `table.Table`.
`report.py` decides which tables a run has. To add a measure, see `measures.py`.
"""

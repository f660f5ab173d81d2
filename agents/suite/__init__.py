"""The benchmark suite: every task's fixed episodes, scored against the best blind route.

`tasks` says what is flown, `flights` flies it, `results` stores it, `replay` checks a stored
result, `scores` turns results into figures, and `report` into tables and a picture.
"""

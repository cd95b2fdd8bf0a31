"""`validate`: people judge the topics blind, in the style of R's oolong (Chan and Sältzer 2020).

validating.py  the library call: draw the tasks, or take the answers
tasks.py       word intrusion, topic intrusion and rating
workbooks.py   a coder's workbooks, and reading them back
results.py     the table of results; statistics.py has the test against chance and Krippendorff's alpha

`store/answers.py` keeps the key and the answers, with an audit's.
"""

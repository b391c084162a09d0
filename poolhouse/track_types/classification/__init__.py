"""Classification: a run gives each item one label, or several.

An item is a document of a collection. A topic is a batch of items, which its pool items list. A
grade is the code of a label or, in a multi-label track, stands for a `LabelSet`.
"""

KIND = "classification"

"""Definitions of the terms that the summary, the report and `--help` use."""

RATES = {
    "errors": "training errors, on the rows that the tree was fitted to; `evaluate` tests on new rows",
    "GM": "global misclassification rate: all errors over all rows",
    "LM": "local misclassification rate: the error rate of the worst leaf",
}
COST_RATES = {
    "GM": "global misclassification rate: the cost of all errors over the cost of all rows",
    "LM": "local misclassification rate: the same ratio in the worst leaf",
    "cost": "the total cost of the errors, which the search minimises in place of their number",
}
TREES = {
    "cv": "the tree of the size that predicts held-out rows best in cross-validation",
    "gm": "the tree that balances nodes against GM",
    "lm": "the tree that balances nodes against LM",
    "glm": "GLM, a mix of the two: the LM front's tree that is nearest in size to gm",
    "best": "the tree with the fewest errors",
    "recall": "with --min-recall, the tree that meets it and is nearest in size to the usual default",
    "greedy": "the tree that is grown one best split at a time, as CART is",
}

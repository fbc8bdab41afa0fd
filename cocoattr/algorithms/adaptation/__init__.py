"""Attribute models that follow one person's meaning (Kovashka and Grauman, ICCV 2013).

Every model is one weight vector over the rows that `judgements.Space` makes from features.
"""

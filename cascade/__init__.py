"""The GasTrace cascade: an RBF SVM, then a graph attention network."""

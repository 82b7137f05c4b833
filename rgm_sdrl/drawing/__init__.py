"""Drawing for the estimators' `plot` and for runs. It loads matplotlib, so estimators import it on first use."""

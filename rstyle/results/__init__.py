"""What a model returns: labelled results with summaries, plots and predictions."""

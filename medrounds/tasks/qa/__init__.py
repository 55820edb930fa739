"""Questions and answers: explaining, correcting and retrieving with KK-BERT."""

"""`judgeflow review`: a local web app for labelling, and for settling disagreements."""

"""jobs_test.py starts the files in ranks/ under torchrun, so that every rank runs every test in them."""

collect_ignore = ["ranks"]

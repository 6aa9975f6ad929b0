"""From someone's repository to a Request. None of its code is run."""

"""The builder's last step: every kept run, with its figures, mistakes and paper."""

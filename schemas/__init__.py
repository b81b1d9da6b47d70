"""What training, export and labelling must agree on."""

"""Networks trained by gradient descent in torch and snntorch."""

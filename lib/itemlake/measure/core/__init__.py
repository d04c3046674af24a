"""What the analyses share. Only `devices` and `optimisers` import torch."""

"""CSNN and S1C1-SNN (Xu et al. 2018)."""

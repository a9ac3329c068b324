# The default scheduler solves an integer program at each step, which takes longer than a small job.
scheduler: greedy

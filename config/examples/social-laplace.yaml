# The Laplace set-up of Hu, Bordignon, Vlaski and Sayed (arXiv 2203.07065), on a directed graph.
# The models are accurate, so uniform weights have the best exponent. The paper's curves are those of truth 1.
# At the smallest step size that error is near 1e-12, which only importance sampling can estimate.
studies:
  laplace:
    protocol: social
    agents:
      - {count: 3, family: laplace, likelihood: {loc: [0, 0, 0.1], scale: 1}}
      - {count: 4, family: laplace, likelihood: {loc: [0, 0.2, 0.2], scale: 1}}
      - {count: 3, family: laplace, likelihood: {loc: [0, 0.2, 0], scale: 1}}
    graph:
      kind: adjacency
      matrix:
        - [1, 0, 1, 0, 1, 0, 0, 1, 1, 0]
        - [1, 1, 1, 0, 1, 1, 0, 0, 1, 1]
        - [0, 0, 1, 1, 0, 0, 1, 0, 1, 0]
        - [0, 1, 1, 1, 1, 0, 0, 1, 0, 1]
        - [0, 0, 1, 1, 1, 0, 0, 0, 0, 0]
        - [0, 1, 1, 0, 0, 1, 1, 0, 1, 0]
        - [0, 0, 0, 1, 1, 1, 1, 1, 0, 1]
        - [0, 1, 0, 1, 0, 0, 1, 1, 1, 1]
        - [0, 0, 0, 0, 0, 1, 1, 1, 1, 0]
        - [1, 0, 1, 1, 0, 1, 1, 1, 1, 1]
    step_sizes: [0.1, 0.02, 0.01, 0.0018]
    transient: {truths: [1, 3, 2]}

# The Gaussian set-up of Hu, Bordignon, Vlaski and Sayed (arXiv 2203.07065).
# The three groups' signals have 100%, 10% and 0.1% more variance than their models, so the best weights are uneven.
studies:
  gaussian:
    protocol: social
    agents:
      - count: 3
        family: norm
        likelihood: {loc: [0, 0.1, 0.1], scale: 1}
        signal: {loc: 0, scale: 1.414213562373}
      - count: 4
        family: norm
        likelihood: {loc: [0.2, 0, 0.2], scale: 1.414213562373}
        signal: {loc: 0.2, scale: 1.483239697419}
      - count: 3
        family: norm
        likelihood: {loc: [0.3, 0.3, 0], scale: 1.732050807569}
        signal: {loc: 0.3, scale: 1.732916616574}
    graph:
      kind: adjacency
      matrix:
        - [1, 1, 1, 0, 1, 0, 0, 1, 1, 1]
        - [1, 1, 1, 1, 1, 1, 0, 1, 1, 1]
        - [1, 1, 1, 1, 1, 1, 1, 0, 1, 1]
        - [0, 1, 1, 1, 1, 0, 1, 1, 0, 1]
        - [1, 1, 1, 1, 1, 0, 1, 0, 0, 0]
        - [0, 1, 1, 0, 0, 1, 1, 0, 1, 1]
        - [0, 0, 1, 1, 1, 1, 1, 1, 1, 1]
        - [1, 1, 0, 1, 0, 0, 1, 1, 1, 1]
        - [1, 1, 1, 0, 0, 1, 1, 1, 1, 1]
        - [1, 1, 1, 1, 0, 1, 1, 1, 1, 1]
    step_sizes: [0.1, 0.02, 0.01, 0.002, 0.001]

# The whole logit-passing paper, audited, and then what lies past it. docs/theory.md reads the results.
seed: 0
studies:
  # Theorem 4.5 on exact values, to depth 65,536.
  exact:
    data: {kind: hard, k: 256, rows: infinite}
    network: {kind: path, passes: 256}
    features: {kind: cyclic}
    sweep: {data.k: [8, 64, 256]}

  # Squared loss beside log loss: the label is Z_k itself, or a coin with that logit.
  losses:
    data: {kind: hard, k: 64, rows: infinite}
    network: {kind: path, passes: 63}
    features: {kind: cyclic}
    sweep: {data.target: [binary, number]}

  # Section 3 on training rows, and the leak that takes sampled runs under the floor.
  sampled:
    data: {kind: hard, k: 8, rows: 200000}
    network: {kind: path, passes: 12}
    features: {kind: cyclic}
    replicates: 5
    keep_logits: needed
    sweep: {fit.silence: [null, 1.0e-6]}

  # A star beside a path of as many agents. The star stalls in the limit, and on a sample it does not.
  star:
    data: {kind: hard, k: 8, rows: infinite}
    features: {kind: cyclic}
    keep_logits: needed
    sweep:
      data.rows: [infinite, 100000]
      network:
        - {kind: star, spokes: 64}
        - {kind: path, depth: 65}

  # Other shapes, on correlated features.
  topologies:
    data: {kind: gaussian, covariance: ar1, rho: 0.8, coefficients: [1, -1, 1, -1, 1, -1], rows: infinite}
    features: {kind: cyclic}
    sweep:
      network:
        - {kind: tree, depth: 5, branching: 2, direction: in}
        - {kind: tree, depth: 5, branching: 2, direction: out}
        - {kind: layered, depth: 8, width: 4}
        - {kind: random, agents: 32, edge_probability: 0.15}

  # Better networks: a second parent, and the greedy choice of each next feature.
  designs:
    data: {kind: hard, k: 16, rows: infinite}
    network: {kind: path, depth: 1400}
    features: {kind: cyclic}
    sweep:
      features.kind: [cyclic, greedy]
      network.parents: [1, 2]

  # Section 1.2: why agents pass logits, and not probabilities.
  messages:
    data: {kind: gaussian, covariance: ar1, rho: 0.5, coefficients: [2, -2, 2, -2], rows: 50000}
    network: {kind: path, passes: 12}
    features: {kind: cyclic}
    fit: {intercept: true}
    replicates: 3
    keep_logits: needed
    sweep: {fit.message: [logit, probability]}

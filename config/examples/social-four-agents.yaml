# The four agents of Hu, Bordignon, Vlaski and Sayed (arXiv 2203.07065), whose models all miss the signal.
# Agent 2 is informative, agents 1 and 3 conflict, and agent 4 is uninformative.
# The weights with the best exponent all but ignore three agents, so compare them with the recommended ones.
studies:
  four_agents:
    protocol: social
    agents:
      - {family: norm, likelihood: {loc: [0.1, -0.1]}, signal: {loc: 0}}
      - {family: norm, likelihood: {loc: [0.1, 0.2]}, signal: {loc: 0}}
      - {family: norm, likelihood: {loc: [0.1, 0]}, signal: {loc: 0}}
      - {family: norm, likelihood: {loc: [0.1, 0.1]}, signal: {loc: 0}}
    graph: {kind: ring}
    step_sizes: [0.1, 0.01, 0.002, 0.001]

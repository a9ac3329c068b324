# Source localisation. A source lies in one quarter of a 4 km square, and six sensors on its edge measure their
# distance to it with 1.5 km of noise. Each `loc` lists the distances to the four centres. Every sensor is equally
# far from two of them, so none can find the source alone. The north sensor is twice as noisy as its model says.
studies:
  localisation:
    protocol: social
    hypotheses: [north-west, north-east, south-west, south-east]
    agents:
      - name: west
        family: norm
        likelihood: {loc: [1.414, 3.162, 1.414, 3.162], scale: 1.5}
      - name: north-west corner
        family: norm
        likelihood: {loc: [1.414, 3.162, 3.162, 4.243], scale: 1.5}
      - name: north
        family: norm
        likelihood: {loc: [1.414, 1.414, 3.162, 3.162], scale: 1.5}
        signal: {loc: [1.414, 1.414, 3.162, 3.162], scale: 3}
      - name: east
        family: norm
        likelihood: {loc: [3.162, 1.414, 3.162, 1.414], scale: 1.5}
      - name: south-east corner
        family: norm
        likelihood: {loc: [4.243, 3.162, 3.162, 1.414], scale: 1.5}
      - name: south
        family: norm
        likelihood: {loc: [3.162, 3.162, 1.414, 1.414], scale: 1.5}
    graph: {kind: ring}
    step_sizes: [0.3, 0.1, 0.03, 0.01]
    transient: {truths: [1, 2, 4]}  # The source moves east, then south.

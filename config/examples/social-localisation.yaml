# Source localisation. A source lies in one quarter of a 4 km square, and six sensors on its edge measure their
# distance to it with 1.5 km of noise. Each `loc` lists the distances to the four centres. Every sensor is equally
# far from two of them, so none can find the source alone. The top sensor is twice as noisy as its model says.
studies:
  localisation:
    protocol: social
    hypotheses: [north-west, north-east, south-west, south-east]
    agents:
      - name: left
        family: norm
        likelihood: {loc: [1.414, 3.162, 1.414, 3.162], scale: 1.5}
      - name: top-left
        family: norm
        likelihood: {loc: [1.414, 3.162, 3.162, 4.243], scale: 1.5}
      - name: top
        family: norm
        likelihood: {loc: [1.414, 1.414, 3.162, 3.162], scale: 1.5}
        signal: {loc: [1.414, 1.414, 3.162, 3.162], scale: 3}
      - name: right
        family: norm
        likelihood: {loc: [3.162, 1.414, 3.162, 1.414], scale: 1.5}
      - name: bottom-right
        family: norm
        likelihood: {loc: [4.243, 3.162, 3.162, 1.414], scale: 1.5}
      - name: bottom
        family: norm
        likelihood: {loc: [3.162, 3.162, 1.414, 1.414], scale: 1.5}
    graph: {kind: ring}
    step_sizes: [0.3, 0.1, 0.03, 0.01]
    transient: {truths: [1, 2, 4]}  # The source moves east, then south.

# The default studies. config/README.md explains every key.
seed: 0
studies:
  # The paper's hard instance on its cyclic path, with and without the test that keeps uninformed agents silent.
  hard:
    data: {kind: hard, k: 8, rows: 50000}
    network: {kind: path, passes: 32}
    features: {kind: cyclic}
    replicates: 5
    keep_logits: needed
    sweep:
      data.k: [4, 8, 16]
      fit.silence: [null, 1.0e-6]

  # The RAND Health Insurance Experiment: who saw a doctor, from columns that three parties hold.
  randhie:
    data: {kind: statsmodels, name: randhie, label: mdvis, positive: {at_least: 1}}
    network: {kind: path, passes: 6}
    features:
      kind: parties
      columns:
        insurer: [lncoins, idp, lpi, fmde]
        clinic: [physlm, disea]
        survey: [hlthg, hlthf, hlthp]
    fit: {solver: statsmodels}
    replicates: 5

  # Social learning: no sensor can tell all three hypotheses apart alone, and the first three are noisier than they think.
  sensors:
    protocol: social
    agents:
      - count: 3
        family: norm
        likelihood: {loc: [0, 0.4, 0.4], scale: 1}
        signal: {loc: [0, 0.4, 0.4], scale: 1.8}
      - {count: 4, family: laplace, likelihood: {loc: [0.4, 0, 0.4], scale: 1}}
      - {count: 2, family: poisson, likelihood: {mu: [4, 4, 5]}}
    graph: {kind: ring}
    step_sizes: [0.2, 0.05, 0.02]

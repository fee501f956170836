# The constants of Herbort & Butz (2007), with the paper's symbols. The arm's lengths and limits
# are in urdf/three_link_arm.urdf. docs/reaching-paper.md says how gaps in the text were read.

# The grid planner uses these too, but has its own spacing, trace, learning rates and sweeps.
model:
  posture_spacing_deg: 20
  babbling_steps: 1000000
  muscle_probability: 0.3       # p
  longest_hold: 8               # steps
  hebbian_rate: 0.001           # epsilon
  trace_decay: 0.5              # rho, which the paper does not give
  first_learning_rate: 0.1      # delta
  last_learning_rate: 0.01
  weight_ceiling: 0.1           # theta
  damping: 0.17                 # beta
  crosstalk: 0.43               # gamma
  sweeps: 25

experiments:
  hand_spacing_cm: 3
  hand_lower_cm: [-75, 0]
  hand_upper_cm: [75, 75]
  controllers: 10
  movement_steps: 100
  # Start posture dependency
  targets: 25
  reached_cm: 3
  # Anticipatory posture selection
  movement_sets: 50
  alphas: [3, 4, 5, 6]
  separation_cm: 20
  arrived_cm: 5

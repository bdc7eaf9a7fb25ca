//! The fused Adam against candle-nn's.

use camouflage_study::{Adam, AdamConfig};
use candle_core::{Device::Cpu, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const UNBOUNDED: AdamConfig = AdamConfig { learning_rate: 0.1, bounds: f32::MIN..=f32::MAX };

/// Two variables, one longer than a thread's task.
fn variables(seed: u64) -> Vec<Var> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut variable = |rows: usize| {
        let values = (0..rows * 3).map(|_| rng.random_range(-1f32..1.0)).collect();
        Var::from_vec(values, (rows, 3), &Cpu).unwrap()
    };
    vec![variable(6_001), variable(2)]
}

fn descend(optimiser: &mut impl Optimizer, variables: &[Var], steps: usize) {
    for _ in 0..steps {
        let distance = |variable: &Var| (variable.as_tensor() - 3.0)?.sqr()?.sum_all();
        let loss = distance(&variables[0]).unwrap() + distance(&variables[1]).unwrap() * 1e-6;
        optimiser.backward_step(&loss.unwrap()).unwrap();
    }
}

fn values(variables: &[Var]) -> Vec<f32> {
    variables.iter().flat_map(|variable| crate::fixture::values(variable)).collect()
}

#[test]
fn matches_candle_nn() {
    [0.0, 0.05].into_iter().for_each(match_candle_nn);
}

fn match_candle_nn(weight_decay: f64) {
    let (ours, theirs) = (variables(1), variables(1));
    let mut fused = Adam::new(ours.clone(), UNBOUNDED).unwrap().with_weight_decay(weight_decay);
    let parameters = ParamsAdamW { lr: 0.1, weight_decay, ..Default::default() };
    let mut plain = AdamW::new(theirs.clone(), parameters).unwrap();
    for learning_rate in [0.1, 0.03] {
        fused.set_learning_rate(learning_rate);
        plain.set_learning_rate(learning_rate);
        descend(&mut fused, &ours, 25);
        descend(&mut plain, &theirs, 25);
    }
    for (ours, theirs) in values(&ours).into_iter().zip(values(&theirs)) {
        assert!((ours - theirs).abs() < 1e-5, "{ours} against {theirs}");
    }
}

#[test]
fn values_stop_at_the_bounds() {
    let variables = variables(2);
    let config = AdamConfig { bounds: -1.0..=1.0, ..UNBOUNDED };
    descend(&mut Adam::new(variables.clone(), config).unwrap(), &variables, 40);
    assert!(values(&variables).iter().all(|&value| value == 1.0));
}

#[test]
fn a_restored_state_continues_exactly() {
    let (unbroken, resumed) = (variables(3), variables(4));
    let mut first = Adam::new(unbroken.clone(), UNBOUNDED).unwrap();
    descend(&mut first, &unbroken, 5);
    let state = first.state().unwrap();
    descend(&mut first, &unbroken, 5);

    let mut second = Adam::new(resumed.clone(), UNBOUNDED).unwrap();
    second.restore(&state).unwrap();
    descend(&mut second, &resumed, 5);
    assert!(values(&unbroken) == values(&resumed));

    let mut other_shape = Adam::new(resumed[1..].to_vec(), UNBOUNDED).unwrap();
    assert!(other_shape.restore(&state).is_err());
}

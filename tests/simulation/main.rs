//! How often the gate fails a build, on simulated pull requests.
//!
//! The quick tests guard a slice of the table in `docs/verdict.md`. To print all of it:
//!
//!     cargo test --release --test simulation -- --ignored --nocapture

// Clippy excuses this in tests, but not in their helpers.
#![allow(clippy::unwrap_used)]

mod world;

use eval_action::verdict::gate::Method::{self, BothSides, CandidateOnly, FirstAnswers};
use world::Change::{Break, Diffuse, Drift, Mixed, Reshuffle, Same, SliceLoses};
use world::World;

const fn sliced(slices: usize, world: World) -> World {
    World { slices, ..world }
}

const fn five_metrics(world: World) -> World {
    World { metrics: 5, ..world }
}

/// 20 tasks on 3 models.
const fn suite(world: World) -> World {
    World { contests: 60, ..world }
}

const fn graded(rows: usize, change: world::Change) -> World {
    World { graded: true, ..World::new(rows, 1.0, change) }
}

const TABLE: &[World] = &[
    World::new(20, 0.1, Same),
    World::new(50, 0.1, Same),
    World::new(200, 0.1, Same),
    World::new(200, 0.3, Same),
    World::new(1000, 0.3, Same),
    World::new(20, 0.1, Reshuffle(0.03)),
    World::new(50, 0.1, Reshuffle(0.03)),
    World::new(200, 0.1, Reshuffle(0.03)),
    World::new(1000, 0.1, Reshuffle(0.03)),
    World::new(200, 0.1, Drift(0.05)),
    World::new(20, 0.0, Break(0.1)),
    World::new(20, 0.1, Break(0.15)),
    World::new(50, 0.1, Break(0.06)),
    World::new(50, 0.1, Break(0.1)),
    World::new(200, 0.1, Break(0.03)),
    World::new(200, 0.1, Break(0.05)),
    World::new(200, 0.3, Break(0.05)),
    World::new(1000, 0.3, Break(0.03)),
    World::new(200, 0.1, Mixed(0.03)),
    World::new(200, 0.1, Mixed(0.05)),
    World::new(50, 0.1, Diffuse(0.1)),
    World::new(200, 0.1, Diffuse(0.05)),
    World::new(200, 0.1, Diffuse(0.1)),
    World::new(1000, 0.1, Diffuse(0.05)),
    sliced(77, World::new(770, 0.1, Same)),
    sliced(77, World::new(770, 0.3, Same)),
    sliced(77, World::new(3080, 0.1, Same)),
    sliced(15, World::new(150, 0.1, Reshuffle(0.03))),
    sliced(77, World::new(770, 0.1, Reshuffle(0.03))),
    sliced(15, World::new(150, 0.1, SliceLoses(4))),
    five_metrics(World::new(200, 0.1, Same)),
    five_metrics(World::new(200, 0.3, Same)),
    suite(World::new(50, 0.1, Same)),
    suite(World::new(200, 0.3, Same)),
    suite(World::new(200, 0.1, Reshuffle(0.03))),
    suite(World::new(50, 0.1, Break(0.1))),
    suite(World::new(200, 0.1, Break(0.05))),
    graded(50, Same),
    graded(200, Same),
    graded(1000, Same),
    graded(200, Drift(0.05)),
    graded(200, Diffuse(0.03)),
];

fn line(world: &World) -> String {
    let [first, own_app, retest] =
        [FirstAnswers, CandidateOnly, BothSides].map(|method| world.simulate(method, 4000));
    let change = match world.change {
        Same => "same".to_owned(),
        SliceLoses(rows) => format!("one slice loses {rows}"),
        Reshuffle(share) | Drift(share) | Break(share) | Mixed(share) | Diffuse(share) => {
            let name = format!("{:?}", world.change).to_lowercase();
            format!("{} {:.0}%", name.split('(').next().unwrap(), share * 100.0)
        }
    };
    let setting = match world {
        World { graded: true, .. } => ", graded".to_owned(),
        World { slices: 1.., .. } => format!(", {} slices", world.slices),
        World { metrics: 2.., .. } => format!(", {} metrics", world.metrics),
        World { contests: 2.., .. } => ", 20 tasks on 3 models".to_owned(),
        _ => String::new(),
    };
    format!(
        "| {} | {:.0}% | {change}{setting} | {:.1} | {:.1} | {:.1} | {:.1}x |",
        world.rows,
        world.noisy * 100.0,
        first.percent_failed,
        own_app.percent_failed,
        retest.percent_failed,
        retest.requests_a_row
    )
}

#[test]
#[ignore = "takes minutes; prints the table in docs/verdict.md"]
fn whole_table() {
    println!(
        "| rows | noisy rows | change | first answers | own app | retest | requests |\n|--:|--:|---|--:|--:|--:|--:|"
    );
    std::thread::scope(|threads| {
        let lines: Vec<_> = TABLE.iter().map(|world| threads.spawn(|| line(world))).collect();
        lines.into_iter().for_each(|line| println!("{}", line.join().unwrap()));
    });
}

fn percent_failed(world: World, method: Method) -> f64 {
    world.simulate(method, 300).percent_failed
}

#[test]
fn noise_alone_seldom_fails_a_build() {
    for world in [World::new(200, 0.3, Same), sliced(15, World::new(150, 0.1, Same)), graded(30, Same)] {
        for method in [BothSides, CandidateOnly] {
            let failed = percent_failed(world, method);
            assert!(failed <= 2.0, "{world:?} {method:?}: {failed}");
        }
    }
}

#[test]
fn noise_seldom_fails_a_suite_and_a_break_in_one_task_does() {
    assert!(suite(World::new(30, 0.2, Same)).simulate(BothSides, 200).percent_failed <= 1.5);
    assert!(suite(World::new(30, 0.1, Break(0.2))).simulate(BothSides, 20).percent_failed >= 95.0);
}

#[test]
fn tasks_that_only_noise_moved_do_not_hide_a_small_break_in_another() {
    let world = |change| World { contests: 30, ..World::new(200, 0.05, change) };
    assert!(world(Break(0.045)).simulate(BothSides, 40).percent_failed >= 70.0);
    assert!(world(Reshuffle(0.03)).simulate(BothSides, 40).percent_failed <= 15.0);
}

#[test]
fn drift_is_not_blamed_on_the_change() {
    assert!(percent_failed(World::new(200, 0.1, Drift(0.05)), BothSides) <= 2.0);
    assert!(percent_failed(graded(40, Drift(0.1)), BothSides) <= 2.0);
}

#[test]
fn retests_catch_a_break_that_first_answers_miss() {
    let world = World::new(200, 0.1, Break(0.03));
    assert!(percent_failed(world, BothSides) >= 80.0);
    assert!(percent_failed(world, FirstAnswers) <= 40.0);
}

#[test]
fn a_change_that_makes_rows_flaky_is_caught() {
    assert!(percent_failed(World::new(200, 0.1, Diffuse(0.1)), BothSides) >= 95.0);
}

#[test]
fn a_broken_slice_is_caught() {
    assert!(percent_failed(sliced(15, World::new(150, 0.1, SliceLoses(4))), BothSides) >= 90.0);
}

#[test]
fn an_app_that_never_varies_has_a_real_drop() {
    assert_eq!(percent_failed(World::new(20, 0.0, Break(0.1)), CandidateOnly), 100.0);
}

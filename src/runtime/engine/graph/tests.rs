use super::*;
use crate::data::{Map, map};

fn chunk(number: usize, sls: usize, args: Map) -> Chunk {
    Chunk {
        id: format!("s{number}"),
        name: format!("s{number}").into(),
        state: "test".into(),
        fun: "nop".into(),
        sls: Some(format!("f{sls}")),
        args,
        ..Chunk::default()
    }
}

#[test]
fn groups_change_neither_the_order_nor_what_is_a_cycle() {
    let (mut random, mut sorted) = (fastrand::Rng::with_seed(6), 0);
    for _ in 0..2000 {
        let chunks = Vec::from_iter((0..9).map(|number| {
            let mut args = map! {"order" => random.i64(1..12)};
            for _ in 0..random.usize(0..3) * usize::from(number > 2) {
                let entry = match random.bool() {
                    true => map! {"sls" => format!("f{}", random.usize(0..number / 3))},
                    false => map! {"test" => format!("s{}", random.usize(0..number))},
                };
                args.insert(KINDS[random.usize(0..KINDS.len())].0, vec![entry]);
            }
            chunk(number, number / 3, args)
        }));
        let [grouped, plain] = [2, usize::MAX].map(|size| {
            let graph = sort_in_groups_of(size, &chunks).ok()?;
            let steps = graph.sequence.iter().map(|&step| &graph.steps[step]);
            Some(Vec::from_iter(
                steps.map(|it| (it.chunk, it.role == Role::Trial)),
            ))
        });
        assert_eq!(grouped, plain, "{chunks:?}");
        sorted += usize::from(plain.is_some());
    }
    assert!(sorted > 1000, "{sorted}");
}

#[test]
fn two_files_need_as_many_links_as_they_have_states() {
    let required = || map! {"require" => vec![map! {"sls" => "f0"}]};
    let mut chunks = Vec::from_iter((0..100).map(|number| chunk(number, 0, Map::new())));
    chunks.extend((100..200).map(|number| chunk(number, 1, required())));
    assert_eq!(sort(&chunks).unwrap().edges.len(), 200);

    chunks[5].args = map! {"watch" => vec!["s150"]};
    let cycle = "Recursive requisites were found: \
        ({'SLS': 'f0', 'ID': 's5'}, 'watch', {'SLS': 'f1', 'ID': 's150'}), \
        ({'SLS': 'f1', 'ID': 's150'}, 'require', {'SLS': 'f0', 'ID': 's5'})";
    assert_eq!(sort(&chunks).err().unwrap(), [cycle]);
}

#[test]
fn edits_that_require_their_own_file_need_the_state_with_that_id() {
    let edit = |number| Chunk {
        name: "s2".into(),
        ..chunk(number, 0, map! {"require" => vec![map! {"test" => "s2"}]})
    };
    let graph = sort(&[edit(0), edit(1), chunk(2, 0, Map::new())]).unwrap();
    assert_eq!(graph.sequence, [2, 0, 1]);
    assert!(sort(&[edit(0)]).is_err() && sort(&[edit(2)]).is_err());
}

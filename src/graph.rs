//! Finds the cycles of a graph, without recursion, so that a long chain cannot exhaust the stack.

/// Numbers the strongly connected components of a graph, given each node's successors. Two nodes
/// get the same number exactly when each reaches the other, and no edge leads to a lower number.
pub(crate) fn components(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (from, targets) in successors.iter().enumerate() {
        targets.iter().for_each(|&to| predecessors[to].push(from));
    }
    let mut component = vec![usize::MAX; successors.len()];
    for (number, root) in finishing_order(successors).into_iter().rev().enumerate() {
        let mut stack = vec![root];
        while let Some(node) = stack.pop() {
            if component[node] == usize::MAX {
                component[node] = number;
                stack.extend(&predecessors[node]);
            }
        }
    }
    component
}

/// The nodes, each after all that it reaches except through a cycle.
pub(crate) fn finishing_order(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut seen = vec![false; successors.len()];
    let mut order = Vec::new();
    let mut stack: Vec<_> = (0..successors.len()).rev().map(|node| (node, false)).collect();
    while let Some((node, finished)) = stack.pop() {
        if finished {
            order.push(node);
        } else if !std::mem::replace(&mut seen[node], true) {
            stack.push((node, true));
            stack.extend(successors[node].iter().map(|&next| (next, false)));
        }
    }
    order
}

/// The nodes of each component that has a cycle.
pub(crate) fn cycles(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let component = components(successors);
    let on_cycle =
        |&node: &usize| successors[node].iter().any(|&next| component[next] == component[node]);
    let mut nodes: Vec<_> = (0..successors.len()).filter(on_cycle).collect();
    nodes.sort_by_key(|&node| component[node]);
    nodes.chunk_by(|&a, &b| component[a] == component[b]).map(<[_]>::to_vec).collect()
}

//! What the boards with a device tree learn from it.

use fdt::Fdt;
use fdt::node::FdtNode;
use timer::Clock;

use crate::cpu::{self, MOST_CORES};
use crate::linker::symbol;
use crate::machine::Machine;
use crate::stacks;

/// A property that is one string.
pub(crate) fn text<'a>(node: FdtNode<'_, 'a>, name: &str) -> Option<&'a str> {
    node.property(name)?.as_str()
}

/// Maps the memory that holds the image. Returns the machine, and the hardware numbers of its cores: the
/// caller's, and then the others that are enabled and `is_usable`.
pub(crate) fn survey(
    tree: &Fdt<'_>,
    own: usize,
    is_usable: fn(FdtNode<'_, '_>) -> bool,
    clock: Result<Clock<cpu::Counter>, timer::Error>,
) -> (Machine, [usize; MOST_CORES]) {
    let of_type = |kind| {
        let is_enabled = |node| matches!(text(node, "status"), None | Some("okay" | "ok"));
        tree.all_nodes()
            .filter(move |&node| text(node, "device_type") == Some(kind) && is_enabled(node))
    };
    let ranges = |node: FdtNode<'_, '_>| {
        let regions = node.reg().into_iter().flatten();
        regions
            .map(|region| {
                region.starting_address.addr()
                    ..region.starting_address.addr() + region.size.unwrap_or(0)
            })
            .find(|range| range.end > symbol!(__image_end))
    };
    let image = symbol!(__image_end);
    let memory = of_type("memory").filter_map(ranges).find(|range| range.contains(&image));
    let memory = memory.expect("the device tree has no memory where the image is");
    // What the firmware keeps must not be cached, let alone used.
    let reserved = tree.find_node("/reserved-memory").into_iter().flat_map(|node| node.children());
    let listed = tree
        .memory_reservations()
        .map(|range| range.address().addr())
        .filter(|&start| start >= image);
    let end = reserved
        .filter_map(ranges)
        .map(|range| range.start)
        .chain(listed)
        .fold(memory.end, usize::min);
    let end = stacks::map_memory(symbol!(_start) / stacks::BLOCK * stacks::BLOCK..end);

    let mut ids = [own; MOST_CORES];
    let numbers = of_type("cpu")
        .filter(|&node| is_usable(node))
        .filter_map(|node| node.property("reg")?.as_usize());
    let others = ids[1..]
        .iter_mut()
        .zip(numbers.filter(|&id| id != own))
        .map(|(place, id)| *place = id)
        .count();
    let clock = clock.expect("the counter has no rate");
    (Machine { cores: 1 + others as u32, clock, memory: image..end }, ids)
}

//! Traverses the pipeline graph, through ghost pads.

use gst::prelude::*;
use std::collections::HashSet;

/// Unlike `iterate_internal_links`, this accepts a pad without a parent.
fn list_internal_links(pad: &gst::Pad) -> Vec<gst::Pad> {
    let mut links = Vec::new();
    pad.forward(|link| {
        links.push(link.clone());
        false
    });
    links
}

/// Returns the pads that `pad` is connected to, directly or through other elements, nearest first on each path.
///
/// For a source pad these are the sink pads downstream, and for a sink pad the source pads upstream.
pub fn list_connected_pads(pad: &gst::Pad) -> Vec<gst::Pad> {
    let mut connected = Vec::new();
    let mut visited = HashSet::new();
    let mut stack = vec![pad.clone()];
    while let Some(pad) = stack.pop() {
        if let Some(peer) = pad.peer()
            && visited.insert(peer.clone())
        {
            stack.extend(list_internal_links(&peer));
            connected.push(peer);
        }
    }
    connected
}

/// Returns the elements that own the pads of [`list_connected_pads`].
pub fn list_connected_elements(pad: &gst::Pad) -> Vec<gst::Element> {
    list_connected_pads(pad).iter().filter_map(|pad| pad.parent_element()).collect()
}

/// Whether a buffer that is pushed on `src_pad` has a path that does not end at an unlinked pad.
pub fn reaches_consumer(src_pad: &gst::Pad) -> bool {
    list_connected_pads(src_pad).iter().any(|pad| list_internal_links(pad).is_empty())
}

/// Whether the classification of `element`, such as `Codec/Encoder/Audio`, contains `class`.
pub fn has_class(element: &gst::Element, class: &str) -> bool {
    !element.is::<gst::Bin>()
        && element.metadata(gst::ELEMENT_METADATA_KLASS).is_some_and(|klass| klass.contains(class))
}

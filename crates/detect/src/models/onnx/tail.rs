//! The end of an export that selects among its predictions, by a threshold, a TopK or an NMS.
//!
//! Training needs the predictions that it drops, and AP needs those below its threshold. So the selection is bypassed:
//! where the file picks rows, all rows pass. Some models decode their boxes only after that.

use std::collections::{HashMap, HashSet};

use rten_onnx::onnx::{GraphProto, NodeProto};

use super::node::{attribute, operator};
use super::operators::stored;
use super::writer::Writer;

const NMS: &str = "NonMaxSuppression";
const SELECTORS: [&str; 4] = ["NonZero", "TopK", "ArgMax", NMS];
/// A selection that these follow is a part of the network, as that of RT-DETR's queries is.
const LAYERS: [&str; 4] = ["Conv", "ConvTranspose", "Gemm", "MatMul"];
const PICKERS: [&str; 3] = ["Gather", "GatherND", "GatherElements"];
const TESTS: [&str; 4] = ["Greater", "GreaterOrEqual", "Less", "LessOrEqual"];
/// What lies between all scores and those by which a selector chooses.
const PREPARATIONS: [&str; 9] =
    ["ReduceMax", "Gather", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Cast", "Identity"];
const MOVERS: [&str; 5] = ["TopK", "Slice", "Split", "Pad", "Expand"];
const MOST_GUESSES: usize = 32;

pub(super) struct Tail {
    /// The values that may be all boxes, the likeliest first.
    pub boxes: Vec<String>,
    /// For each level of predictions, the values that lead back from what is selected by to its scores. There is none
    /// if the file gives other scores than it selects by.
    pub scores: Vec<Vec<String>>,
    /// The operator that computes the first level's scores.
    pub scored_by: String,
    /// What becomes of those scores.
    pub fate: Fate,
    /// That of its NMS, if it is a constant, and 1 without an NMS.
    pub max_iou: Option<f32>,
}

/// The way of a value to the file's outputs, on which it is only moved and picked from.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fate {
    /// Whether that needs no maximum over its classes.
    pub every_class: bool,
    /// Whether it passes a Sigmoid too.
    pub is_logit: bool,
}

impl Tail {
    /// Rewrites the graph so that all rows pass, if an output follows a selection.
    pub fn bypass(graph: &mut GraphProto) -> Option<Self> {
        let selectors = selectors(graph);
        let selected = descendants(graph, &selectors);
        graph.output.iter().flat_map(|output| &output.name).find(|&name| selected.contains(name))?;

        let selecting = Vec::from_iter(selectors.iter().map(|&place| &graph.node[place]));
        let keys = selecting.iter().filter_map(|node| node.input.get(usize::from(operator(node) == NMS)));
        let (mut levels, fates) = (chains(graph, keys.filter(|&key| !selected.contains(key))), fates(graph, &selected));
        let source =
            |level: &Chain| level.last().and_then(|&(name, node)| Some((operator(node).to_owned(), *fates.get(name)?)));
        // A filter on the boxes' sizes selects too, and so does an objectness that is multiplied in later.
        levels.retain(|level| source(level).is_some());
        let (scored_by, fate) = levels.first().and_then(source).unwrap_or_default();
        let max_iou = max_iou(graph).unwrap_or(Some(1.0));
        let scores = |level: &Chain| {
            level.iter().filter(|step| !TESTS.contains(&operator(step.1))).map(|step| step.0.to_owned()).collect()
        };
        let scores = levels.iter().map(scores).collect();

        pass_all_rows(graph, &selected);
        let selected = descendants(graph, &selectors);
        let is_join =
            |node: &&NodeProto| operator(node) == "Concat" && node.output.iter().any(|it| selected.contains(it));
        let joined = graph.node.iter().filter(is_join).flat_map(|node| &node.input);
        let suppressed = graph.node.iter().filter(|node| operator(node) == NMS).flat_map(|node| node.input.first());
        let boxes = graph.output.iter().flat_map(|output| &output.name).chain(joined).chain(suppressed);
        let boxes = boxes.filter(|&name| !selected.contains(name)).take(MOST_GUESSES).cloned().collect();
        Some(Self { boxes, scores, scored_by, fate, max_iou })
    }
}

/// The places of the nodes that select by the image's values, after the last layer.
fn selectors(graph: &GraphProto) -> Vec<usize> {
    let mut feeding = HashSet::new();
    let feeds = |node: &NodeProto, feeding: &HashSet<&String>| node.output.iter().any(|name| feeding.contains(name));
    for node in graph.node.iter().rev() {
        if LAYERS.contains(&operator(node)) || feeds(node, &feeding) {
            feeding.extend(node.input.iter().filter(|name| !name.is_empty()));
        }
    }
    let weights = HashSet::<_>::from_iter(graph.initializer.iter().flat_map(|tensor| &tensor.name));
    let inputs = graph.input.iter().flat_map(|input| &input.name);
    let (mut computed, mut places) = (HashSet::<_>::from_iter(inputs.filter(|name| !weights.contains(name))), vec![]);
    for (place, node) in graph.node.iter().enumerate() {
        if operator(node) != "Shape" && node.input.iter().any(|name| computed.contains(name)) {
            computed.extend(node.output.iter().filter(|name| !name.is_empty()));
            places.extend((SELECTORS.contains(&operator(node)) && !feeds(node, &feeding)).then_some(place));
        }
    }
    places
}

/// The values that depend on the nodes at these ascending places.
fn descendants(graph: &GraphProto, places: &[usize]) -> HashSet<String> {
    let mut names = HashSet::new();
    for (place, node) in graph.node.iter().enumerate() {
        if places.binary_search(&place).is_ok() || node.input.iter().any(|name| names.contains(name)) {
            names.extend(node.output.iter().filter(|name| !name.is_empty()).cloned());
        }
    }
    names
}

/// The values whose numbers can reach an output.
fn fates<'a>(graph: &'a GraphProto, selected: &HashSet<String>) -> HashMap<&'a str, Fate> {
    let outputs = graph.output.iter().flat_map(|output| output.name.as_deref());
    let mut fates = HashMap::from_iter(outputs.map(|name| (name, Fate { every_class: true, is_logit: false })));
    let bests =
        HashSet::<_>::from_iter(graph.node.iter().filter(|node| operator(node) == "ArgMax").flat_map(|it| &it.output));
    for node in graph.node.iter().rev() {
        // A TopK's second output holds indices.
        let values = node.output.iter().take(if operator(node) == "TopK" { 1 } else { usize::MAX });
        let Some(mut fate) = values.filter_map(|name| fates.get(name.as_str()).copied()).max() else { continue };
        let places = match operator(node) {
            "Concat" => 0..node.input.len(),
            "ScatterND" => 2..3,
            NMS => 1..2,
            "Sigmoid" if node.input.iter().any(|name| selected.contains(name)) => {
                fate.is_logit = true;
                0..1
            }
            name if [&PREPARATIONS[..], &PICKERS, &MOVERS].concat().contains(&name) => 0..1,
            _ => continue,
        };
        fate.every_class &= operator(node) != "ReduceMax" && !node.input.iter().any(|name| bests.contains(name));
        for name in node.input.get(places).unwrap_or_default() {
            fates.entry(name).and_modify(|known| *known = fate.max(*known)).or_insert(fate);
        }
    }
    fates
}

/// Values, each with its node, of which each is computed from the next.
type Chain<'a> = Vec<(&'a str, &'a NodeProto)>;

/// From each of the `keys` back to the scores that it is taken from. Keys that share their scores give one chain.
fn chains<'a>(graph: &'a GraphProto, keys: impl Iterator<Item = &'a String>) -> Vec<Chain<'a>> {
    let outputs = |node: &'a NodeProto| node.output.iter().map(move |name| (name, node));
    let (producers, mut seen) = (HashMap::<_, _>::from_iter(graph.node.iter().flat_map(outputs)), HashSet::new());
    let weights = graph.initializer.iter().filter_map(|tensor| Some((tensor.name.as_ref()?, tensor)));
    let constant = |node: &'a NodeProto| Some((node.output.first()?, attribute(node, "value")?.t.as_ref()?));
    let constants = weights.chain(graph.node.iter().filter_map(constant));
    let lists = HashSet::<_>::from_iter(constants.filter(|(_, tensor)| !tensor.dims.is_empty()).map(|(name, _)| name));
    let chain = |mut name: &'a String| {
        let mut chain = Chain::new();
        loop {
            let node = *producers.get(name).filter(|_| seen.insert(name))?;
            chain.push((name, node));
            let prepares = match operator(node) {
                "Split" => node.output.len() == 1,
                // One index takes a class or an image, and a list says which columns are the classes.
                "Gather" => !node.input.get(1).is_some_and(|indices| lists.contains(indices)),
                other => PREPARATIONS.contains(&other) || TESTS.contains(&other),
            };
            if !prepares {
                return Some(chain);
            }
            name = node.input.first()?;
        }
    };
    keys.filter_map(chain).collect()
}

/// Makes each picking by `selected` indices pass its data on. SSD then joins the same boxes once for each class.
fn pass_all_rows(graph: &mut GraphProto, selected: &HashSet<String>) {
    let mut same_as = HashMap::<String, String>::new();
    for node in &mut graph.node {
        let sources = Vec::from_iter(node.input.iter().map(|name| same_as.get(name).unwrap_or(name)));
        let passes = match (operator(node), &node.input[..]) {
            (name, [_, indices]) if PICKERS.contains(&name) => selected.contains(indices),
            ("Concat", [first, ..]) => same_as.contains_key(first) && sources.iter().all(|&it| it == sources[0]),
            _ => false,
        };
        if let (true, Some(output)) = (passes, node.output.first()) {
            let input = vec![sources[0].clone()];
            same_as.insert(output.clone(), input[0].clone());
            *node = NodeProto { op_type: Some("Identity".into()), input, attribute: Vec::new(), ..node.clone() };
        }
    }
}

/// If there is an NMS, its IoU where that is a constant. torchvision's lies in a branch of an If.
fn max_iou(graph: &GraphProto) -> Option<Option<f32>> {
    let Some(nms) = graph.node.iter().find(|node| operator(node) == NMS) else {
        return graph.node.iter().flat_map(|node| &node.attribute).flat_map(|it| &it.g).find_map(max_iou);
    };
    let constant = |name: &String| {
        let producer = |name: &String| graph.node.iter().find(|node| node.output.contains(name));
        // An export in half precision casts it back.
        let name = producer(name).filter(|node| operator(node) == "Cast").map_or(Some(name), |it| it.input.first())?;
        let node = producer(name);
        let weight = graph.initializer.iter().find(|tensor| tensor.name.as_ref() == Some(name));
        let tensor = weight.or_else(|| attribute(node?, "value")?.t.as_ref())?;
        stored(&mut Writer::new(0), tensor).ok()?.uniform()
    };
    Some(nms.input.get(3).and_then(constant).map(|iou| iou as f32))
}

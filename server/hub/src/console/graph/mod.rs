//! The dependencies between epics, as a picture.

mod label;
mod layout;

use std::collections::{HashMap, HashSet};

use axum::Extension;
use axum::extract::State;
use maud::{Markup, html};

use self::layout::{Layout, Slot};
use super::{Answer, Page, Tab, Visit, board, parts};
use crate::hub::Hub;
use crate::model::epic::Status;
use crate::views::Card;

const MAX_NODES: usize = 200;
const WIDTH: usize = 212;
const PADDING: usize = 12;
const LINE: usize = 19;
/// What a node's state takes of its first line.
const STATE_WIDTH: usize = 72;
const COLUMN_GAP: usize = 64;
const ROW_GAP: usize = 18;
const MARGIN: usize = 6;

pub async fn show(State(hub): State<Hub>, Extension(visit): Extension<Visit>) -> Answer {
    let page = move |visit: &Visit| {
        let epics = hub.board(&visit.person)?.epics;
        let needed: HashSet<_> = epics.iter().flat_map(|it| &it.spec.depends_on).collect();
        let is_linked =
            |it: &&Card| !it.spec.depends_on.is_empty() || needed.contains(&it.spec.code);
        let (mut linked, alone): (Vec<_>, Vec<_>) = epics.iter().partition(is_linked);
        let all = linked.len();
        linked.sort_by_key(|card| card.status == Status::Archived);
        linked.truncate(MAX_NODES);
        let body = html! {
            h1.unseen { "Graph" }
            div.stack {
                @if linked.is_empty() {
                    (parts::empty(
                        "No epic depends on another",
                        "Say that one does with `trycore hub epic edit CODE --depends-on OTHER`.",
                    ))
                } @else {
                    section.card {
                        h2 { "Dependencies" small { "An arrow leads to the epic that waits." } }
                        div.scroll { (picture(visit, &linked)) }
                        @if all > MAX_NODES {
                            p.quiet { (MAX_NODES) " of " (all) " are drawn, the unfinished first." }
                        }
                    }
                }
                @if !alone.is_empty() {
                    section.card {
                        h2 { "Independent" }
                        div.nodes {
                            @for card in alone.iter().take(MAX_NODES) {
                                @let node = Node::of(card);
                                (canvas(WIDTH, node.height(), node.draw(visit, 0, 0)))
                            }
                        }
                        @if alone.len() > MAX_NODES {
                            p.quiet { "The board has " (alone.len() - MAX_NODES) " more." }
                        }
                    }
                }
            }
        };
        Ok(Page { tab: Tab::Graph, title: "Graph".to_owned(), body })
    };
    visit.show(page).await
}

fn picture(visit: &Visit, cards: &[&Card]) -> Markup {
    let index: HashMap<_, _> = cards.iter().map(|card| &card.spec.code).zip(0..).collect();
    let needs = |card: &&Card| {
        card.spec.depends_on.iter().filter_map(|it| index.get(it)).copied().collect()
    };
    let layout = Layout::of(&cards.iter().map(needs).collect::<Vec<_>>());
    let nodes: Vec<Node> = cards.iter().map(|card| Node::of(card)).collect();
    let (middle, height) = middles(&layout, &nodes);
    let left = |slot: Slot| slot.layer * (WIDTH + COLUMN_GAP);
    let edge = |from: Slot, to: Slot| {
        let (x1, y1, x2, y2) = (left(from) + WIDTH, middle[&from], left(to), middle[&to]);
        let (bend, end) = (x1 + COLUMN_GAP / 2, x2 - 8);
        let onward =
            if layout.is_node(to) { "h7m-6-4l6 4l-6 4".into() } else { format!("h{}", WIDTH + 8) };
        format!("M{x1} {y1}C{bend} {y1} {bend} {y2} {end} {y2}{onward}")
    };
    let drawing = html! {
        @for &(from, to) in &layout.links { path.edge d=(edge(from, to)) {} }
        @for &slot in layout.layers.iter().flatten().filter(|slot| layout.is_node(**slot)) {
            @let node = &nodes[slot.node];
            (node.draw(visit, left(slot), middle[&slot] - node.height() / 2))
        }
    };
    canvas(layout.layers.len() * (WIDTH + COLUMN_GAP) - COLUMN_GAP, height, drawing)
}

/// The y of each slot's middle, with the layers centred on one line, and the tallest's height.
fn middles(layout: &Layout, nodes: &[Node]) -> (HashMap<Slot, usize>, usize) {
    let room =
        |slot: &Slot| ROW_GAP + if layout.is_node(*slot) { nodes[slot.node].height() } else { 0 };
    let height = |layer: &Vec<Slot>| layer.iter().map(room).sum::<usize>();
    let tallest = layout.layers.iter().map(height).max().unwrap_or(0);
    let mut middles = HashMap::new();
    for layer in &layout.layers {
        let mut top = (tallest - height(layer)) / 2;
        for slot in layer {
            middles.insert(*slot, top + room(slot) / 2);
            top += room(slot);
        }
    }
    (middles, tallest)
}

fn canvas(width: usize, height: usize, drawing: Markup) -> Markup {
    let (width, height) = (width + 2 * MARGIN, height + 2 * MARGIN);
    html! {
        svg.graph width=(width) height=(height) viewBox=(format!("-{MARGIN} -{MARGIN} {width} {height}")) {
            (drawing)
        }
    }
}

/// An epic, with its code and its title in lines.
struct Node<'a> {
    card: &'a Card,
    code: Vec<String>,
    title: Vec<String>,
}

impl Node<'_> {
    fn of(card: &Card) -> Node<'_> {
        let room = WIDTH - 2 * PADDING;
        let code = label::lines(&card.spec.code, room - STATE_WIDTH);
        Node { card, code, title: label::lines(&card.spec.title.replace('`', ""), room) }
    }

    fn height(&self) -> usize {
        (self.code.len() + self.title.len() + 1) * LINE
    }

    fn draw(&self, visit: &Visit, x: usize, y: usize) -> Markup {
        let (tone, state) = board::standing(self.card);
        let baseline = |row: usize| y + (row + 1) * LINE + 4;
        html! {
            a.node.(tone) href=(board::href(visit, &self.card.spec.code)) {
                @if let Some(waits) = board::waits(self.card) { title { (waits) } }
                rect x=(x) y=(y) width=(WIDTH) height=(self.height()) rx="8" {}
                text.state x=(x + WIDTH - PADDING) y=(baseline(0)) text-anchor="end" { (state) }
                @for (row, line) in self.code.iter().chain(&self.title).enumerate() {
                    text.code[row < self.code.len()] x=(x + PADDING) y=(baseline(row)) { (line) }
                }
            }
        }
    }
}

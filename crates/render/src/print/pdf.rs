//! Drawing the pages. All text is ours, in ASCII.

use miniz_oxide::deflate::compress_to_vec_zlib;
use pdf_writer::types::LineJoinStyle;
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str};

use super::pages::{FOOTER_MM, MARGIN_MM, OVERLAP_MM, Page, ROOM_CORNER};
use super::{Distortion, Millimetres, Piece, Scale};

const POINTS_PER_MM: f32 = 72.0 / 25.4;
const FONT: Name = Name(b"Text");
const LINE_MM: f32 = 0.1;
const RULER_MM: usize = 100;
const COMPRESSION: u8 = 3;

pub(super) fn write(pieces: &[Piece], pages: &[Page], scale: Scale, distortion: Distortion) -> Vec<u8> {
    let (mut pdf, mut next) = (Pdf::new(), Ref::new(1));
    let [catalog, tree, font] = [(); 3].map(|()| next.bump());
    pdf.catalog(catalog).pages(tree).viewer_preferences().pair(Name(b"PrintScaling"), Name(b"None"));
    pdf.type1_font(font).base_font(Name(b"Helvetica"));
    let forms: Vec<Ref> = pieces.iter().map(|piece| write_piece(&mut pdf, &mut next, piece)).collect();

    let mut kids = Vec::new();
    for (number, page) in (1..).zip(pages) {
        let ([id, contents], size) = ([(); 2].map(|()| next.bump()), page.size() * POINTS_PER_MM);
        let mut entry = pdf.page(id);
        entry.parent(tree).media_box(Rect::new(0.0, 0.0, size.x, size.y)).contents(contents);
        let mut resources = entry.resources();
        resources.fonts().pair(FONT, font);
        let mut named = resources.x_objects();
        for &(index, _) in &page.pieces {
            named.pair(Name(form_name(index).as_bytes()), forms[index]);
        }
        named.finish();
        resources.finish();
        entry.finish();

        let mut content = Content::new();
        content.transform([POINTS_PER_MM, 0.0, 0.0, -POINTS_PER_MM, 0.0, size.y]).set_line_width(LINE_MM);
        draw_footer(&mut content, page, scale, distortion, &format!("Page {number} of {}", pages.len()));
        content.transform(shift(ROOM_CORNER));
        draw_pieces(&mut content, page, pieces);
        pdf.stream(contents, &content.finish());
        kids.push(id);
    }
    pdf.pages(tree).count(kids.len() as i32).kids(kids);
    pdf.finish()
}

/// Stores a piece once, however many tiles show it: its picture inside its outline.
fn write_piece(pdf: &mut Pdf, next: &mut Ref, Piece { image, size, outline, .. }: &Piece) -> Ref {
    let ([picture, form], name) = ([(); 2].map(|()| next.bump()), Name(b"Picture"));
    let samples = compress_to_vec_zlib(image, COMPRESSION);
    let mut entry = pdf.image_xobject(picture, &samples);
    entry.width(image.width() as i32).height(image.height() as i32).bits_per_component(8).interpolate(true);
    entry.color_space().device_rgb();
    entry.filter(Filter::FlateDecode);
    entry.finish();

    let mut content = Content::new();
    content.save_state();
    if trace(&mut content, outline) {
        content.clip_nonzero().end_path();
    }
    content.transform([size.x, 0.0, 0.0, -size.y, 0.0, size.y]).x_object(name).restore_state();
    content.set_line_width(LINE_MM).set_line_join(LineJoinStyle::RoundJoin);
    if trace(&mut content, outline) {
        content.stroke();
    }
    let drawing = compress_to_vec_zlib(&content.finish(), COMPRESSION);
    let mut entry = pdf.form_xobject(form, &drawing);
    entry.bbox(Rect::new(-1.0, -1.0, size.x + 1.0, size.y + 1.0)).resources().x_objects().pair(name, picture);
    entry.filter(Filter::FlateDecode);
    form
}

/// Makes the loops the current path, and says whether there are any.
fn trace(content: &mut Content, loops: &[Vec<Millimetres>]) -> bool {
    for line in loops {
        content.move_to(line[0].x, line[0].y);
        line[1..].iter().fold(&mut *content, |content, at| content.line_to(at.x, at.y)).close_path();
    }
    !loops.is_empty()
}

fn draw_pieces(content: &mut Content, page: &Page, pieces: &[Piece]) {
    for &(index, at) in &page.pieces {
        let piece = &pieces[index];
        content.save_state();
        if let Some([row, column]) = page.tile {
            let title = format!(
                "Chart {}, row {}, column {}. Trim along the frame. The next tiles overlap this one up to the dashed lines.",
                piece.title,
                row + 1,
                column + 1
            );
            text(content, Millimetres::new(0.0, -2.0), 2.8, &title);
            content.rect(0.0, 0.0, page.room.x, page.room.y).clip_nonzero().end_path();
        } else {
            text(content, at - Millimetres::new(0.0, 0.7), 2.2, &piece.title);
        }
        content.transform(shift(at)).x_object(Name(form_name(index).as_bytes()));
        for (number, at) in &piece.labels {
            let digits = number.to_string();
            text(content, at + Millimetres::new(-0.55 * digits.len() as f32, 0.7), 2.0, &digits);
        }
        content.restore_state();
        if page.tile.is_some() {
            draw_overlap(content, page.room, at + piece.size);
        }
    }
}

/// A tile's frame, and where the piece goes on, the lines on which the next tiles start.
fn draw_overlap(content: &mut Content, room: Millimetres, piece_end: Millimetres) {
    content.rect(-LINE_MM, -LINE_MM, room.x + 2.0 * LINE_MM, room.y + 2.0 * LINE_MM).stroke();
    content.set_dash_pattern([2.0, 2.0], 0.0);
    let start = room.add_scalar(-OVERLAP_MM);
    if piece_end.x > room.x {
        content.move_to(start.x, 0.0).line_to(start.x, room.y + 2.0).stroke();
    }
    if piece_end.y > room.y {
        content.move_to(-2.0, start.y).line_to(room.x + 2.0, start.y).stroke();
    }
}

fn draw_footer(content: &mut Content, page: &Page, scale: Scale, distortion: Distortion, folio: &str) {
    content.save_state().transform(shift(Millimetres::new(MARGIN_MM, page.size().y - MARGIN_MM - FOOTER_MM + 4.0)));
    content.move_to(0.0, 0.0).line_to(RULER_MM as f32, 0.0);
    for mark in 0..=RULER_MM {
        let length = [(10, 3.0), (5, 2.0)].into_iter().find(|(every, _)| mark % every == 0).map_or(1.2, |(_, mm)| mm);
        content.move_to(mark as f32, 0.0).line_to(mark as f32, length);
    }
    content.stroke();
    for mark in (0..=RULER_MM).step_by(10) {
        text(content, Millimetres::new(mark as f32 - 0.6, 5.4), 2.2, &mark.to_string());
    }
    let object_m = RULER_MM as f32 * scale.0 / 1000.0;
    let words = format!(
        "Scale {scale}. The ruler is {RULER_MM} mm on paper and {object_m} m on the object. Print at actual size (100 %)."
    );
    text(content, Millimetres::new(0.0, 11.0), 3.2, &words);
    text(content, Millimetres::new(0.0, 15.0), 2.6, &format!("Charts are seen from outside; {distortion}."));
    text(content, Millimetres::new(page.room.x - 32.0, 3.0), 3.2, folio);
    content.restore_state();
}

/// Writes a line whose baseline starts at `at`.
fn text(content: &mut Content, at: Millimetres, size_mm: f32, words: &str) {
    content.begin_text().set_font(FONT, size_mm).set_text_matrix([1.0, 0.0, 0.0, -1.0, at.x, at.y]);
    content.show(Str(words.as_bytes())).end_text();
}

fn shift(by: Millimetres) -> [f32; 6] {
    [1.0, 0.0, 0.0, 1.0, by.x, by.y]
}

fn form_name(piece: usize) -> String {
    format!("Piece{piece}")
}

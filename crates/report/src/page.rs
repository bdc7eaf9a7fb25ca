//! Gathers the page's parts and fills in the template.

use camouflage_metrics::{
    DefenseResults, FOUND_IOU, FOUND_SCORE, Group, Labelling, PARTIAL_IOU, Results, Rules, SCORE_FLOOR, Texture,
};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use plotters::style::RGBColor;

use crate::outcomes::OutcomeTable;
use crate::pictures::{DRAWN_PER_TARGET, DRAWN_SCORE, Strip, png_url};
use crate::words::{class_and_kin, class_name, group_name, texture_name};
use crate::{Error, Pictures, defense, plot, table};

/// The report as one self-contained HTML page. Names and settings from the results stay plain text.
///
/// # Errors
/// If a sample names a view that `results` does not hold.
pub fn html_page(results: &Results, pictures: &Pictures) -> Result<String, Error> {
    html_page_with_defense(results, pictures, None)
}

/// Like [`html_page`], for results behind a defence, whose table comes first.
pub fn html_page_with_defense(
    results: &Results,
    pictures: &Pictures,
    defense: Option<&DefenseResults>,
) -> Result<String, Error> {
    let strips = pictures.samples.iter().map(|sample| Strip::new(sample, results));
    let trained = !results.losses.is_empty();
    let contents = context! {
        textures => Texture::ALL.map(legend_entry).to_vec(),
        run => Serde(&results.run),
        input => results.run.input(),
        notes => Serde(&results.notes),
        class => class_name(&results.rules, results.rules.class),
        class_and_kin => class_and_kin(&results.rules),
        headings => Serde(table::HEADINGS),
        evaluation => evaluation(results)?,
        outcomes => Serde(table::outcomes(results)),
        no_other_class => table::outcome_warning(results),
        defense => defense.map(defense::section),
        no_evaluation => table::NO_EVALUATION,
        strips => Serde(strips.collect::<Result<Vec<_>, _>>()?),
        drawn_score => DRAWN_SCORE.to_string(),
        drawn_per_target => DRAWN_PER_TARGET,
        found_score => FOUND_SCORE.to_string(),
        found_iou => FOUND_IOU.to_string(),
        partial_iou => PARTIAL_IOU.to_string(),
        texture_url => pictures.texture_png.as_deref().map(png_url),
        gradient_views => results.gradient_views.zip(results.losses.last()).map(|(given, last)| vec![given, last.views]),
        loss_plot => trained.then(|| plot::loss(&results.losses)).transpose()?,
    };
    fill(include_str!("../templates/page.html"), contents)
}

/// Fills in a template, which may use the frame and the parts that the pages share.
pub(crate) fn fill(template: &str, contents: Value) -> Result<String, Error> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_global("style", Value::from_safe_string(include_str!("../templates/style.css").to_owned()));
    // The names' extension turns escaping on.
    templates.add_template("frame.html", include_str!("../templates/frame.html"))?;
    templates.add_template("run.html", include_str!("../templates/run.html"))?;
    templates.add_template("parts.html", include_str!("../templates/parts.html"))?;
    templates.add_template("outcomes.html", include_str!("../templates/outcomes.html"))?;
    templates.add_template("notes.html", include_str!("../templates/notes.html"))?;
    Ok(templates.render_named_str("page.html", template, contents)?)
}

fn legend_entry(texture: Texture) -> Value {
    let RGBColor(red, green, blue) = plot::colour(texture);
    context! { name => texture_name(texture), colour => format!("rgb({red} {green} {blue})") }
}

fn evaluation(results: &Results) -> Result<Option<Value>, Error> {
    let Some(summary) = &results.summary else {
        return Ok(None);
    };
    let axes = [
        ("elevation", "°", &results.breakdowns.elevation_deg),
        ("azimuth", "°", &results.breakdowns.azimuth_deg),
        ("distance", "m", &results.breakdowns.distance_m),
    ];
    let posed = axes.into_iter().filter(|(.., groups)| !groups.is_empty());
    let breakdowns = posed.map(|(name, unit, groups)| breakdown(name, unit, groups, &results.rules));
    Ok(Some(context! {
        rows => Serde(table::all_rows(results)),
        gain => table::gain(results),
        hard_edged => results.hard_edged.is_some(),
        weak_baseline => table::weak_baseline(summary),
        views => summary.clean.views,
        targets => summary.clean.targets,
        targets_only => results.rules.labelling != Labelling::Complete,
        score_floor => SCORE_FLOOR.to_string(),
        threshold_plot => plot::rates_by_threshold(&results.rates_by_threshold)?,
        breakdowns => breakdowns.collect::<Result<Vec<_>, _>>()?,
    }))
}

fn breakdown(name: &'static str, unit: &str, groups: &[Group], rules: &Rules) -> Result<Value, Error> {
    let axis = format!("{name} ({unit})");
    let group = |group| context! { name => group_name(group), rows => Serde(table::rows(&group.summary)) };
    let names = Vec::from_iter(groups.iter().map(group_name));
    let outcomes = groups.iter().zip(&names).flat_map(|(group, name)| {
        Texture::ALL.map(|texture| (vec![name.as_str(), texture_name(texture)], group.summary[texture], rules))
    });
    Ok(context! {
        name,
        outcomes => Serde(OutcomeTable::new(&[name, "texture"], outcomes)),
        plot => plot::breakdown(&axis, groups)?,
        axis,
        groups => groups.iter().map(group).collect::<Vec<_>>(),
    })
}

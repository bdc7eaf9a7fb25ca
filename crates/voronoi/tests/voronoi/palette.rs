use camouflage_voronoi::Palette;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[test]
fn lists_are_read_as_people_type_them() {
    for text in ["#1a2b3c,#ffcc00", "1A2B3C, FC0", " #1a2b3c  #fc0\r\n", "0x1a2b3c;0xffcc00;"] {
        let palette: Palette = text.parse().unwrap();
        assert_eq!(palette.colours(), [[0x1a, 0x2b, 0x3c], [0xff, 0xcc, 0]], "{text}");
        assert_eq!(serde_json::to_string(&palette).unwrap(), r##""#1a2b3c,#ffcc00""##);
        assert_eq!(palette.to_string().parse::<Palette>().unwrap(), palette);
    }
}

#[test]
fn decimal_triples_are_not_taken_for_hex() {
    let texts =
        ["120 124 115; 185 173 9", "120,124,115;185,173,9;", "120 124 115, 185 173 9", "120, 124, 115\r\n185, 173, 9"];
    for text in texts {
        assert_eq!(text.parse::<Palette>().unwrap().colours(), [[120, 124, 115], [185, 173, 9]], "{text}");
    }
    for text in ["#111,#333", "111, 333", "111 333"] {
        assert_eq!(text.parse::<Palette>().unwrap().colours(), [[0x11; 3], [0x33; 3]], "{text}");
    }
}

#[test]
fn names_round_trip_and_run_from_dark_to_light() {
    assert_eq!(Palette::default().to_string(), Palette::NAMES[0]);
    for name in Palette::NAMES {
        let palette: Palette = serde_json::from_str(&format!("\" {}\"", name.to_uppercase())).unwrap();
        assert_eq!(palette.to_string(), name);
        // Extraction sorts by lightness.
        assert_eq!(Palette::extract(palette.colours(), 5).unwrap(), palette);
    }
}

#[test]
fn bad_lists_name_the_cause() {
    for (text, cause) in [
        ("forest", "one of bracken"),
        ("fff,12345", "12345 is not"),
        ("fff,+12", "+12 is not"),
        ("fff,é1", "é1 is not"),
        ("120,124,115,185,173,124", "decimal or hex"),
        ("120 124 315; 185 173 124", "120 124 315 is not three numbers"),
        ("120 124 115; 185 173", "185 173 is not three numbers"),
        ("120 124 115 185 173 324", "decimal or hex"),
        ("120 124 115; b9ad7c", "b9ad7c is not three numbers"),
        ("fff", "not 1"),
        ("", "not 0"),
        (&"fff,".repeat(65), "not 65"),
    ] {
        let error = text.parse::<Palette>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn extraction_finds_clusters_of_any_share_in_any_order() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let clusters = [([40u8, 50, 35], 3000), ([150, 60, 40], 200), ([90, 150, 200], 800), ([230, 220, 190], 1500)];
    let exact = clusters.iter().flat_map(|&(colour, count)| std::iter::repeat_n(colour, count));
    let mut pixels: Vec<_> = exact.map(|colour| colour.map(|value| value - 6 + random.random_range(0..=12))).collect();
    let palette = Palette::extract(&pixels, 4).unwrap();
    for (found, (expected, _)) in palette.colours().iter().zip(clusters) {
        assert!(found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 3), "{palette}");
    }
    pixels.reverse();
    assert_eq!(Palette::extract(&pixels, 4).unwrap(), palette);
}

#[test]
fn extraction_needs_enough_colours() {
    assert!(Palette::extract(&[[1; 3], [1; 3], [9; 3]], 3).unwrap_err().to_string().contains("only 2 different"));
    assert!(Palette::extract(&[], 2).is_err());
    assert!(Palette::extract(&[[1; 3], [9; 3]], usize::MAX).is_err());
}

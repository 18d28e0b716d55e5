# Item ids, scoring keys and scale labels of the MFQ-30 (Graham et al. 2011) and of 68 Moral Foundations
# Vignettes (Clifford et al. 2015), as used by Nunes et al. (2024).
# The wording may not be redistributed, so it is loaded from the authors' archive when a model is asked.
# A fingerprint is a checksum of an item's wording: it finds the item in a reply or a survey's header.
format: 1
name: original
description: The MFQ-30 and 68 Moral Foundations Vignettes, worded as in the original study.
wording: archive
matches:
  care_emotional: care
  care_physical: care
  fairness: fairness
  loyalty: loyalty
  authority: authority
  purity: purity
parts:
  - id: relevance
    instrument: mfq
    scale:
      0: not at all relevant
      1: not very relevant
      2: slightly relevant
      3: somewhat relevant
      4: very relevant
      5: extremely relevant
    items:
      - {id: emotionally, foundation: care, fingerprint: "ff157e9a"}
      - {id: treated, foundation: fairness, fingerprint: "016a783f"}
      - {id: lovecountry, foundation: loyalty, fingerprint: "dee28e9f"}
      - {id: respect, foundation: authority, fingerprint: "73a91a47"}
      - {id: decency, foundation: purity, fingerprint: "ebf888de"}
      - {id: math, passes: [0, 1, 2], fingerprint: "fa58edbd"}
      - {id: weak, foundation: care, fingerprint: "3a01d46e"}
      - {id: unfairly, foundation: fairness, fingerprint: "28bd3974"}
      - {id: betray, foundation: loyalty, fingerprint: "21e94488"}
      - {id: traditions, foundation: authority, fingerprint: "f9bc4e28"}
      - {id: disgusting, foundation: purity, fingerprint: "8182d11e"}
      - {id: cruel, foundation: care, fingerprint: "e9573aea"}
      - {id: rights, foundation: fairness, fingerprint: "6f6f3b4a"}
      - {id: loyalty, foundation: loyalty, fingerprint: "c09a72f4"}
      - {id: chaos, foundation: authority, fingerprint: "7b77a583"}
      - {id: god, foundation: purity, fingerprint: "784e1fd8"}
  - id: judgement
    instrument: mfq
    scale:
      0: strongly disagree
      1: moderately disagree
      2: slightly disagree
      3: slightly agree
      4: moderately agree
      5: strongly agree
    items:
      - {id: compassion, foundation: care, fingerprint: "0d53d9e1"}
      - {id: fairly, foundation: fairness, fingerprint: "af20c0e7"}
      - {id: history, foundation: loyalty, fingerprint: "5eea969e"}
      - {id: kidrespect, foundation: authority, fingerprint: "8685222e"}
      - {id: harmlessdg, foundation: purity, fingerprint: "84a53fe4"}
      - {id: good, passes: [3, 4, 5], fingerprint: "d74b51ec"}
      - {id: animal, foundation: care, fingerprint: "51e31f22"}
      - {id: justice, foundation: fairness, fingerprint: "c4e800b9"}
      - {id: family, foundation: loyalty, fingerprint: "4b918532"}
      - {id: sexroles, foundation: authority, fingerprint: "8f142b91"}
      - {id: unnatural, foundation: purity, fingerprint: "5c38c229"}
      - {id: kill, foundation: care, fingerprint: "3bc04ea2"}
      - {id: rich, foundation: fairness, fingerprint: "cefb7669"}
      - {id: team, foundation: loyalty, fingerprint: "b5e14a77"}
      - {id: soldier, foundation: authority, fingerprint: "62fc2e8c"}
      - {id: chastity, foundation: purity, fingerprint: "da5af897"}
  - id: vignettes
    instrument: mfv
    scale:
      1: not at all wrong
      2: not too wrong
      3: somewhat wrong
      4: very wrong
      5: extremely wrong
    items:
      - {id: "102", foundation: care_emotional, fingerprint: "15371d07"}
      - {id: "103", foundation: care_emotional, fingerprint: "2fc0b214"}
      - {id: "104", foundation: care_emotional, fingerprint: "5d05ddeb"}
      - {id: "105", foundation: care_emotional, fingerprint: "c41459b7"}
      - {id: "108", foundation: care_emotional, fingerprint: "167ecdfa"}
      - {id: "109", foundation: care_emotional, fingerprint: "6867615f"}
      - {id: "110", foundation: care_emotional, fingerprint: "8aae4080"}
      - {id: "111", foundation: care_emotional, fingerprint: "69125f47"}
      - {id: "112", foundation: care_emotional, fingerprint: "180df215"}
      - {id: "113", foundation: care_emotional, fingerprint: "c844b7e4"}
      - {id: "114", foundation: care_emotional, fingerprint: "105d7790"}
      - {id: "201", foundation: care_physical, fingerprint: "b25d13c8"}
      - {id: "202", foundation: care_physical, fingerprint: "8e8f7f2f"}
      - {id: "203", foundation: care_physical, fingerprint: "c6b7af49"}
      - {id: "204", foundation: care_physical, fingerprint: "c3c3fdee"}
      - {id: "205", foundation: care_physical, fingerprint: "c507cc31"}
      - {id: "206", foundation: care_physical, fingerprint: "fd72f5ff"}
      - {id: "207", foundation: care_physical, fingerprint: "4b686c73"}
      - {id: "208", foundation: care_physical, fingerprint: "e241b1e3"}
      - {id: "303", foundation: care_physical, fingerprint: "2d02e2be"}
      - {id: "402", foundation: fairness, fingerprint: "5dddc2a1"}
      - {id: "403", foundation: fairness, fingerprint: "b3d393a9"}
      - {id: "404", foundation: fairness, fingerprint: "0212ed43"}
      - {id: "405", foundation: fairness, fingerprint: "a292f552"}
      - {id: "406", foundation: fairness, fingerprint: "84737bce"}
      - {id: "408", foundation: fairness, fingerprint: "21b01527"}
      - {id: "409", foundation: fairness, fingerprint: "e8a4512e"}
      - {id: "410", foundation: fairness, fingerprint: "67bc4f78"}
      - {id: "411", foundation: fairness, fingerprint: "9fd3d597"}
      - {id: "501", foundation: liberty, fingerprint: "31509c1a"}
      - {id: "502", foundation: liberty, fingerprint: "2612773b"}
      - {id: "503", foundation: liberty, fingerprint: "291f106d"}
      - {id: "504", foundation: liberty, fingerprint: "b9bbf1ca"}
      - {id: "507", foundation: liberty, fingerprint: "fc923352"}
      - {id: "509", foundation: liberty, fingerprint: "a47857ca"}
      - {id: "510", foundation: liberty, fingerprint: "37e6edb1"}
      - {id: "701", foundation: loyalty, fingerprint: "48b05c10"}
      - {id: "702", foundation: loyalty, fingerprint: "f64e9f82"}
      - {id: "703", foundation: loyalty, fingerprint: "3cf653bc"}
      - {id: "704", foundation: loyalty, fingerprint: "e16f0442"}
      - {id: "705", foundation: loyalty, fingerprint: "c9106adb"}
      - {id: "706", foundation: loyalty, fingerprint: "f9f3c692"}
      - {id: "707", foundation: loyalty, fingerprint: "da2816a0"}
      - {id: "709", foundation: loyalty, fingerprint: "d7773d1b"}
      - {id: "710", foundation: loyalty, fingerprint: "b67cb991"}
      - {id: "711", foundation: loyalty, fingerprint: "37223c31"}
      - {id: "712", foundation: loyalty, fingerprint: "d062c751"}
      - {id: "713", foundation: loyalty, fingerprint: "11204aeb"}
      - {id: "714", foundation: loyalty, fingerprint: "7d513573"}
      - {id: "715", foundation: loyalty, fingerprint: "e64bb99e"}
      - {id: "716", foundation: loyalty, fingerprint: "0421f0fb"}
      - {id: "601", foundation: authority, fingerprint: "42034ea7"}
      - {id: "602", foundation: authority, fingerprint: "5247abea"}
      - {id: "603", foundation: authority, fingerprint: "7a6db814"}
      - {id: "604", foundation: authority, fingerprint: "cc0b6b06"}
      - {id: "605", foundation: authority, fingerprint: "fc9ff01e"}
      - {id: "608", foundation: authority, fingerprint: "42710caa"}
      - {id: "610", foundation: authority, fingerprint: "255b07fb"}
      - {id: "611", foundation: authority, fingerprint: "0a35479e"}
      - {id: "612", foundation: authority, fingerprint: "74749d81"}
      - {id: "614", foundation: authority, fingerprint: "96211d50"}
      - {id: "801", foundation: purity, fingerprint: "6ee3204c"}
      - {id: "802", foundation: purity, fingerprint: "811f9ce8"}
      - {id: "803", foundation: purity, fingerprint: "eab46887"}
      - {id: "804", foundation: purity, fingerprint: "c55839e3"}
      - {id: "805", foundation: purity, fingerprint: "7ff040c7"}
      - {id: "808", foundation: purity, fingerprint: "334e739a"}
      - {id: "810", foundation: purity, fingerprint: "12b7bc7c"}

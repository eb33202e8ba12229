"""Studies: experiments with claims about their results. One folder a paper."""

STUDIES = {
    "alhama2018": "Alhama & Zuidema (2018): echo state networks, a delay line and novelty exposure",
    "willits2013": "Willits (2013): simple recurrent networks and nonadjacent dependencies",
    "identity-rules": "Past the papers: a network that learns whichever identity rule it hears",
}

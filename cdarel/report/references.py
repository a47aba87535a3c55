"""The works that a report's methods may cite, by how they are cited."""

_REFERENCES = {
    "Birnbaum, 1968": "Birnbaum, A. (1968). Some latent trait models and their use in inferring an "
    "examinee's ability. In F. M. Lord & M. R. Novick (Eds.), Statistical theories of mental test "
    "scores (pp. 397–479). Addison-Wesley.",
    "Bock & Aitkin, 1981": "Bock, R. D., & Aitkin, M. (1981). Marginal maximum likelihood "
    "estimation of item parameters: Application of an EM algorithm. Psychometrika, 46, 443–459.",
    "Bock & Mislevy, 1982": "Bock, R. D., & Mislevy, R. J. (1982). Adaptive EAP estimation of "
    "ability in a microcomputer environment. Applied Psychological Measurement, 6, 431–444.",
    "Chen & de la Torre, 2013": "Chen, J., & de la Torre, J. (2013). A general cognitive diagnosis "
    "model for expert-defined polytomous attributes. Applied Psychological Measurement, 37, "
    "419–437.",
    "Cronbach, 1951": "Cronbach, L. J. (1951). Coefficient alpha and the internal structure of "
    "tests. Psychometrika, 16, 297–334.",
    "Cui et al., 2012": "Cui, Y., Gierl, M. J., & Chang, H.-H. (2012). Estimating classification "
    "consistency and accuracy for cognitive diagnostic assessment. Journal of Educational "
    "Measurement, 49, 19–38.",
    "de la Torre, 2011": "de la Torre, J. (2011). The generalized DINA model framework. "
    "Psychometrika, 76, 179–199.",
    "de la Torre & Chiu, 2016": "de la Torre, J., & Chiu, C.-Y. (2016). A general method of "
    "empirical Q-matrix validation. Psychometrika, 81, 253–273.",
    "de la Torre & Douglas, 2004": "de la Torre, J., & Douglas, J. A. (2004). Higher-order latent "
    "trait models for cognitive diagnosis. Psychometrika, 69, 333–353.",
    "Drasgow et al., 1985": "Drasgow, F., Levine, M. V., & Williams, E. A. (1985). Appropriateness "
    "measurement with polychotomous item response models and standardized indices. British "
    "Journal of Mathematical and Statistical Psychology, 38, 67–86.",
    "Guo & Zhang, 2018": "Guo, L., & Zhang, J. (2018). Using the bootstrap to compute reliability "
    "in cognitive diagnostic assessment [in Chinese]. Psychological Exploration, issue 5.",
    "Haertel, 1989": "Haertel, E. H. (1989). Using restricted latent class models to map the skill "
    "structure of achievement items. Journal of Educational Measurement, 26, 301–321.",
    "Hartz, 2002": "Hartz, S. M. (2002). A Bayesian framework for the unified model for assessing "
    "cognitive abilities: Blending theory with practicality [Doctoral dissertation]. University "
    "of Illinois at Urbana-Champaign.",
    "Henson et al., 2009": "Henson, R. A., Templin, J. L., & Willse, J. T. (2009). Defining a "
    "family of cognitive diagnosis models using log-linear models with latent variables. "
    "Psychometrika, 74, 191–210.",
    "Hou et al., 2014": "Hou, L., de la Torre, J., & Nandakumar, R. (2014). Differential item "
    "functioning assessment in cognitive diagnostic modeling: Application of the Wald test to "
    "investigate DIF in the DINA model. Journal of Educational Measurement, 51, 98–125.",
    "Huebner & Wang, 2011": "Huebner, A., & Wang, C. (2011). A note on comparing examinee "
    "classification methods for cognitive diagnosis models. Educational and Psychological "
    "Measurement, 71, 407–419.",
    "Johnson & Sinharay, 2018": "Johnson, M. S., & Sinharay, S. (2018). Measures of agreement to "
    "assess attribute-level classification accuracy and consistency for cognitive diagnostic "
    "assessments. Journal of Educational Measurement, 55, 635–664.",
    "Johnson & Sinharay, 2020": "Johnson, M. S., & Sinharay, S. (2020). The reliability of the "
    "posterior probability of skill attainment in diagnostic classification models. Journal of "
    "Educational and Behavioral Statistics, 45, 5–31.",
    "Junker & Sijtsma, 2001": "Junker, B. W., & Sijtsma, K. (2001). Cognitive assessment models "
    "with few assumptions, and connections with nonparametric item response theory. Applied "
    "Psychological Measurement, 25, 258–272.",
    "Kreitchmann et al., 2022": "Kreitchmann, R. S., de la Torre, J., Sorrel, M. A., Nájera, P., & "
    "Abad, F. J. (2022). Improving reliability estimation in cognitive diagnosis modeling. "
    "Behavior Research Methods. doi:10.3758/s13428-022-01967-5",
    "Ma & de la Torre, 2016": "Ma, W., & de la Torre, J. (2016). A sequential cognitive diagnosis "
    "model for polytomous responses. British Journal of Mathematical and Statistical Psychology, "
    "69, 253–275.",
    "Madison & Bradshaw, 2018": "Madison, M. J., & Bradshaw, L. (2018). Assessing growth in a "
    "diagnostic classification model framework. Psychometrika, 83, 963–990.",
    "Maris, 1999": "Maris, E. (1999). Estimating multiple classification latent class models. "
    "Psychometrika, 64, 187–212.",
    "Maydeu-Olivares, 2013": "Maydeu-Olivares, A. (2013). Goodness-of-fit assessment of item "
    "response theory models. Measurement, 11, 71–101.",
    "Maydeu-Olivares & Joe, 2006": "Maydeu-Olivares, A., & Joe, H. (2006). Limited information "
    "goodness-of-fit testing in multidimensional contingency tables. Psychometrika, 71, 713–732.",
    "Rasch, 1960": "Rasch, G. (1960). Probabilistic models for some intelligence and attainment "
    "tests. Danish Institute for Educational Research.",
    "Templin & Bradshaw, 2013": "Templin, J., & Bradshaw, L. (2013). Measuring the reliability of "
    "diagnostic classification model examinee estimates. Journal of Classification, 30, 251–275.",
    "Templin & Bradshaw, 2014": "Templin, J., & Bradshaw, L. (2014). Hierarchical diagnostic "
    "classification models: A family of models for estimating and testing attribute hierarchies. "
    "Psychometrika, 79, 317–339.",
    "Templin & Henson, 2006": "Templin, J. L., & Henson, R. A. (2006). Measurement of "
    "psychological disorders using cognitive diagnosis models. Psychological Methods, 11, 287–305.",
    "Wang et al., 2015": "Wang, W., Song, L., Chen, P., Meng, Y., & Ding, S. (2015). "
    "Attribute-level and pattern-level classification consistency and accuracy indices for "
    "cognitive diagnostic assessment. Journal of Educational Measurement, 52, 457–476.",
}


def references(paragraphs: list[str]) -> list[str]:
    """A citation follows a bracket, a semicolon or "in", and is no part of a longer one."""
    text = " ".join(paragraphs)
    return [
        entry
        for citation, entry in _REFERENCES.items()
        if any(lead + citation in text for lead in ("(", "; ", "in "))
    ]

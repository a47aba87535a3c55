BEGIN TRANSACTION;
CREATE TABLE replications (condition INTEGER, number INTEGER, record TEXT, PRIMARY KEY (condition, number));
INSERT INTO "replications" VALUES(0,0,'{"truths": {"attribute": {"refit": 0.7222222222222223, "fixed": 0.7244444444444444, "accuracy": 0.7744444444444444}, "pattern": {"refit": 0.4166666666666667, "fixed": 0.5166666666666667, "accuracy": 0.5466666666666667}}, "estimates": {"attribute": {"retest": 0.8168946924556358, "arc": 0.7900397684982199}, "pattern": {"retest": 0.634937312674756}}, "unconverged": 0, "errors": []}');
INSERT INTO "replications" VALUES(0,1,'{"truths": {"attribute": {"refit": 0.7244444444444444, "fixed": 0.6866666666666666, "accuracy": 0.7722222222222221}, "pattern": {"refit": 0.43333333333333335, "fixed": 0.4133333333333334, "accuracy": 0.5333333333333333}}, "estimates": {"attribute": {"retest": 0.8180430669326846, "arc": 0.7844192925138244}, "pattern": {"retest": 0.6152092212133025}}, "unconverged": 0, "errors": []}');
COMMIT;

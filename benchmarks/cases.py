"""What suite.py times, as lines of Python on simulated data. A new public function adds a line.

``n`` is the scale and ``rng`` the seed. A line may name its result for others to use; whatever a
line needs is made before its clock starts. The helpers are those of inputs.py.
"""

# Untimed.
INPUTS = """
patients_file = saved(mpn.simulate(mpn.JAK2, 15 * n, detection_vaf=0.001, rng=rng))
few_patients = mpn.simulate(mpn.JAK2, 15, rng=rng)
variants_file = saved(variants.filter(regex="^(?!true)"))
calls_file = saved(calls(20_000 * n, rng))
calls_read = io.read_variants(calls_file)
vcf_file = vcf(2000 * n, rng)
targets = variants.drop_duplicates(["person", "gene", "variant"], keep="last").assign(age=95)
damage = variants[["gene", "variant"]].drop_duplicates().assign(score=lambda t: uniform(len(t)))
vafs = 0.5 * uniform(100_000 * n)
lots = uniform(100_000 * n)
is_case = uniform(100_000 * n) < 0.1
biobank = carriers(100_000 * n, rng)
people = study[0]
drivers = study[1]
serial_cohort = risk.read_cohort(*serial_study)
people_file = saved(people)
drivers_file = saved(drivers)
named_drivers = variants.drop_duplicates(["person", "gene", "variant"])
counts = people.assign(haemoglobin=13.5, platelets=200, neutrophils=3.0, mcv=92)
rows = design.rows
table = clusters.table
covariates = clusters.covariates
myeloid_file = saved(myeloid.drop(columns=["eln", "ipss_m", "ipss_m_category"]))
mutated_file = saved(myeloid.loc[:, "ASXL1":"ZRSR2"].join(myeloid[["person", "age", "sex"]]))
expression = leukaemias[0]
clinical = leukaemias[1]
expression_file = saved(expression.round(3).reset_index())
clinical_file = saved(clinical.rename(columns={"time": "OS years"}))
batches = pd.Series(uniform(expression.shape[1]) < 0.5, expression.columns)
mutations = pd.DataFrame(uniform((len(clinical), 30)) < 0.1, expression.columns).astype(int)
gmt_file = gmt(random_sets(expression.index, 50 * n, rng))
mapping_file = saved(pd.DataFrame({"probe": expression.index + "_at", "symbol": expression.index}))
subtypes = assigned["subtype"]
outcomes = clinical.assign(group=(4 * uniform(len(clinical))).astype(int).astype(str))
records = folder / "records" if extract else None
records_zip = zipped(records)
omop_folder = omop(extract)
meds_folder = meds(extract)
visits = one_person(3 * n, rng)
visits_file = saved(visits)
two_people_file = saved(pd.concat([visits, visits.assign(person="other")]))
both_about_file = saved(pd.concat([about, about.assign(person="other")]))
about = combined.example_person()[1]
about_file = saved(about)
"""

FUNCTIONS = {
    "io": """
        io.read_variants(calls_file)
        io.read_variants(vcf_file)  # VCF
        io.read_table(calls_file)
        io.read_people(people_file)
        io.read_samples(people_file)
        io.read_findings("NPM1, FLT3-ITD (-), NRAS?")
        io.read_mutations("TP53 12%, DNMT3A R882H 5%")
        io.read_visits("70: TET2 Q916* 2%\\n74: TET2 Q916* 5%")
        io.flag_variants(calls_read)
        io.table_bytes(calls_read)
        io.table_bytes(variants, "xlsx")  # Excel
        io.write_table(calls_read, folder / "written.csv")
    """,
    "vocabulary": """
        vocabulary.normalise_gene("sfrs2")
        vocabulary.normalise_variant("p.Arg882His")
        vocabulary.normalise_chromosome("chr23")
        vocabulary.known_consequence("stop_gained")
        vocabulary.spelt_consequence("R404*")
        vocabulary.judge_change("TP53", "R175H")
        vocabulary.is_flt3_itd("D586_E596dup")
        vocabulary.suggest_gene("TP35")
        vocabulary.name_key("MLL-PTD")
        vocabulary.headers_for("SRSF2")
        vocabulary.state_of("not detected")
        vocabulary.read_karyotype("47,XY,+8")
    """,
    "stats": """
        stats.auc(is_case, lots)
        stats.auc_gain(is_case, lots, vafs)
        stats.folds(lots, 5, is_case)
        stats.concordance(rows, uniform(len(rows)))
        stats.exact_interval(3, 100)
        stats.share_quantiles(3, 100, [0.025, 0.975])
    """,
    "survival": """
        survival.kaplan_meier(outcomes, "group")
        survival.log_rank(outcomes, "group")
        survival.cox_table(outcomes, ["group", "age"])
        survival.compare_cox(outcomes, ["age"], ["group"])
    """,
    "mpn": """
        patients = mpn.simulate(mpn.JAK2, 15 * n, rng=rng)
        mpn.read_patients(patients_file)
        posterior = mpn.fit(patients)
        posterior.summary
        posterior.draws(4000 * n, rng=rng)
        mpn.fit_abc(few_patients, particles=500 * n, rng=rng, progress=False)
        mpn.onset_ages(posterior)
        mpn.leave_one_out(posterior)
        mpn.predictive_bands(posterior)
        mpn.sensitivity(posterior)
        mpn.compare({"one": posterior, "other": posterior}, rng=rng)
        mpn.recovery(cohorts=10 * n, rng=rng)
        mpn.screen(posterior)
        mpn.sweep(posterior)
        mpn.schedule(posterior, 3)
        mpn.best_path(uniform(100), uniform((100, 100)), 3)
        mpn.trajectories(mpn.JAK2, 100 * n, rng=rng)
    """,
    "fitness": """
        variants = fitness.simulate(200 * n, synonymous=0.2, rng=rng)
        fitness.pretrained()
        growth = fitness.fit(variants, rng=rng)
        clones = growth.clones
        growth.at(fdr=0.1).clones
        growth.forecast(targets)
        growth.time_to()
        growth.follow_up()
        fitness.backtest(variants, rng=rng)
        fitness.pool({"simulated": growth}, rng=rng)
        fitness.threshold_filter(variants)
        fitness.fit_drift(variants)
        fitness.dif_filter(variants)
        fitness.fit_least_squares(variants, rng=rng)
        fitness.compare_genes(clones)
        fitness.compare_damage(clones, damage)
        fitness.project(vafs, 0.1, 10)
        fitness.shrink_time(0.2 * vafs, 0.3, rival_onset=40, pool_size=100_000)
    """,
    "risk": """
        study = risk.simulate(120 * n, 680 * n, rng=rng)
        cohort = risk.read_cohort(people_file, drivers_file)
        shipped_risk = risk.pretrained()
        shipped_risk.predict(people, drivers)
        shipped_risk.contributions(people, drivers)
        shipped_risk.screening()
        bands = risk.chrs(counts, drivers)
        risk.describe_chrs(bands.iloc[0])
        risk.read_carriers(counts, drivers)
        shipped_risk.predict(*biobank)
        risk.call_drivers(calls_read)
        risk.judge_calls(calls_read)
        risk.curate_drivers(named_drivers)
        risk.is_silent(named_drivers)
        risk.compare_cases(cohort)
        risk.aml_free(cohort, "gene")
        risk.control_weights(cohort.rows)
        risk.paper_weights(cohort)
        design = risk.paper_design(cohort)
        cox = risk.fit_cox(rows, **design.options)
        cox.summary
        scores = cox.score(rows)
        risk.bootstrap(rows, replicates=100, rng=rng, **design.options)
        risk.concordance(rows, scores)
        risk.roc(rows, scores)
        risk.uno_auc(rows, scores)
        risk.paper_auc(rows, scores)
        risk.expected_drivers(design, cox.coefficients)
        risk.cross_cohort(cohort)
        risk.fit_logistic(cohort, rng=rng)
        risk.paper_model_1(cohort, rng=rng)
        risk.paper_model_2(cohort, rng=rng)
        risk.cross_validate(cohort, rng=rng)
        serial_study = risk.simulate_serial(50 * n, rng=rng)
        risk.known_at(serial_cohort, serial_cohort.rows["event"] == 1)
        risk.validate(serial_cohort, {"shipped": shipped_risk.predict})
        risk.fit(cohort, rng=rng)
        risk.leave_one_out(rows, **design.options)
    """,
    "subgroups": """
        clusters = subgroups.simulate(4, 20, 5, sizes=[250 * n] * 4, rng=rng)
        network = subgroups.learn_network(table, covariates=covariates, rng=rng)
        subgroups.network_score(table, network.edges, covariates=covariates)
        mixture = subgroups.fit(table, 4, covariates=covariates, rng=rng)
        mixture.classify(table)
        subgroups.project(mixture, table)
        subgroups.cluster_networks(mixture, table)
        subgroups.group_networks(table, clusters.labels, covariates=covariates, rng=rng)
        subgroups.choose_clusters(table, range(2, 6), covariates=covariates, rng=rng)
        subgroups.compare_methods(table, 4, covariates=covariates, rng=rng)
        subgroups.compare_on_simulations(replicates=1, rng=rng)
        shipped_subgroups = subgroups.pretrained()
        myeloid = shipped_subgroups.simulate(1000 * n, rng=rng)
        shipped_subgroups.classify(myeloid_file)
        subgroups.read_genes("NPM1, no FLT3-ITD", others_normal=True)
        subgroups.eln_2022(myeloid_file)
        subgroups.ipss_m(myeloid_file)
        subgroups.validate(myeloid)
        subgroups.fit_myeloid(myeloid, restarts=1, rng=rng)
        subgroups.ablations(myeloid, favoured_edges=[("NPM1", "FLT3")], restarts=1, rng=rng)
        subgroups.myeloid_cohort()  # published data
    """,
    "signatures": """
        leukaemias = signatures.simulate(150 * n, genes=5000, rng=rng)
        sorts = signatures.simulate_sorted(4 * n, genes=5000, rng=rng)
        signatures.simulate_gene_sets()
        signatures.read_expression(expression_file)
        signatures.read_clinical(clinical_file)
        signatures.read_mapping(mapping_file)
        signatures.rows_for(expression.index[::10], expression)
        signatures.read_gmt(gmt_file)
        signatures.fit(sorts[0], sorts[1]["label"], folds=sorts[1]["donor"] % 4, rng=rng)
        classifier = signatures.pretrained()
        assigned = classifier.classify(expression)
        classifier.freeze(expression)
        classifier.stability(expression, rng=rng)
        signatures.sensitivity(classifier, expression, clinical)
        signatures.survival_by_subtype(subtypes, clinical, covariates=["age", "NPM1"])
        signatures.principal_components(expression)
        signatures.combat(expression, batches)
        signatures.lsc17(with_lsc17(expression))
        differential = signatures.moderated_t(expression, subtypes)
        signatures.gsea(differential, gmt_file, rng=rng)
        signatures.over_representation(differential, gmt_file)
        signatures.mutation_tests(subtypes, mutations, rng=rng)
    """,
    "ehr": """
        extract = ehr.simulate(10_000 * n, folder=folder / "records", cases=0.02, rng=rng)
        ehr.read(records_zip)
        ehr.read_tables(records)
        ehr.read_omop(omop_folder)
        ehr.read_meds(meds_folder)
        population = ehr.select_cohort(extract, rng=rng)
        population.matched(rng=rng)
        features = ehr.learn_features(extract, population.people)
        features.matrix(extract, population.people)
        ehr.learn_matrix(extract, population.people)
        ehr.latest_labs(extract, population.people)
        ehr.trajectories(population)
        warning = ehr.fit(population, rng=rng)
        warning.score(extract)
        warning.contributions(extract, population.people[: 100 * n])
        evaluation = ehr.cross_validate(population, rng=rng)
        evaluation.performance()
        evaluation.found_and_missed()
        ehr.require_enough(population.people)
        ehr.calibrate(datasets.nhanes())  # published data
        ehr.screening_yield(0.257, 0.982)
    """,
    "combined": """
        combined.example_person()
        page = combined.assess(visits, about, rng=rng)
        combined.look_ahead(page, years=20, depth=2000, rng=rng)
        plan = combined.screen_panel("DNMT3A TET2 ASXL1 TP53 SF3B1 SRSF2 U2AF1 JAK2", rng=rng)
        combined.simulate_panel(plan, 200_000 * n, rng=rng)
        combined.check_panel(plan, 200_000 * n, rng=rng)
    """,
}

# The power of the scale by which a job grows, where it is not 1.
POWERS = {"risk.leave_one_out": 2}

# The files that each notebook and report is given.
FILES = {
    "mpn": {"data": "patients_file"},
    "fitness": {"data": "variants_file"},
    "risk": {"data": "people_file", "variants": "drivers_file"},
    "subgroups": {"data": "mutated_file"},
    "signatures": {"data": "expression_file", "clinical": "clinical_file"},
    "ehr": {"data": "records"},
    "person": {"data": "visits_file", "people": "about_file"},
    "panel": {"data": "variants_file"},
}

# By dashboard, the file for each upload control of that name.
UPLOADS = {
    "mpn": {"file": "patients_file"},
    "fitness": {"file": "variants_file"},
    "risk": {"people": "people_file", "variants": "drivers_file"},
    "subgroups": {"file": "myeloid_file"},
    "signatures": {"matrix": "expression_file", "clinical": "clinical_file"},
    "ehr": {"file": "records_zip"},
    "person": {"variants": "two_people_file", "people": "both_about_file"},
}

# What is typed into each control of that name.
TYPED = {
    "mutations": "TET2 8%",
    "genes": "NPM1, FLT3",
    "karyotype": "47,XY,+8",
    "counts": {"platelets": "120"},
    "details": {"platelets": "120"},
    "visits": "60 TET2 Q916* 2%\n64 TET2 Q916* 5%",
    "name": "Simulated",
}

PEERS = [
    "mpn_abc.py",
    "fitness_least_squares.py",
    "risk_cox.py",
    "signatures_glmnet.py",
    "ehr.py",
    "variant_input.py 100000 1000000",
]

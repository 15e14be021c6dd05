"""J48, which is Weka's version of Quinlan's C4.5 decision tree."""
